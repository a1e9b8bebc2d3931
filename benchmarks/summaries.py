"""Summaries of reviews, against sumy's: `python -m benchmarks.summaries`."""

import json
import subprocess

import numpy as np

import smisum
from benchmarks import workspace
from benchmarks.timing import SMISUM, Line, time_process, time_select

WORDS = {"opinosis": 20, "oposum": 75}
SUMY = "LexRank", "TextRank", "SumBasic", "Lsa", "Luhn"


def topics(name):
    """Each topic's sentences, and its references as indices or as written."""
    lines = (workspace.TEXTS / f"{name}.jsonl").read_text("utf-8").splitlines()
    return [(x.get("sentences") or x["segments"], x["summaries"]) for x in map(json.loads, lines)]


def written(texts, references):
    return [x if isinstance(x, str) else " ".join(texts[at] for at in x) for x in references]


def peer_command(task, data):
    (path := workspace.WORK / "summaries.json").write_text(json.dumps(data))
    return [workspace.peer_python("media"), workspace.HERE / "peers/summaries.py", task, path]


def peer(task, data):
    return json.loads(subprocess.check_output(peer_command(task, data)))


def rouge(summaries, data):
    """As rouge-score has it, so that smisum does not judge itself."""
    pairs = [(x, written(*topic)) for x, topic in zip(summaries, data, strict=True)]
    return "{:.1f}, {:.1f}".format(*peer("rouge", pairs))


def document() -> Line:
    texts = [text for each, _ in topics("opinosis") for text in each][:2000]
    (path := workspace.WORK / "document.txt").write_text("\n".join(texts), "utf-8")
    ours = time_process([SMISUM, "select", path, "--words", 100])
    theirs = time_process(peer_command("LexRank", [(texts, 100)]))
    ratio = theirs.seconds / ours.seconds
    return Line(ours, f"LexRank {theirs.seconds:.1f} s", f"{ratio:.0f}× faster", "10×", ratio >= 10)


def million_texts() -> Line:
    """Each is the first half of one question and the second half of another."""
    if not (path := workspace.WORK / "million-texts.csv").exists():
        table = workspace.banking()[0]
        words = table["text"].str.split()
        halves = [words.map(lambda x, at=at: " ".join(np.array_split(x, 2)[at])) for at in (0, 1)]
        first, second = (
            x.sample(10**6, replace=True, random_state=at) for at, x in enumerate(halves)
        )
        (first.reset_index(drop=True) + " " + second.to_numpy()).to_csv(path, index=False)
    ours = time_select({"features": path, "budget": "1%"})
    size = path.stat().st_size / 1e9
    return Line(ours, f"the file, {size:.2f} GB", "", "2 GB", ours.gigabytes <= 2)


def main() -> None:
    columns = []
    for name, words in WORDS.items():
        data = topics(name)

        def ours(data=data, words=words, **keys):
            return [" ".join(smisum.select(x, words=words, **keys).texts) for x, _ in data]

        summaries = {
            "smisum": ours(),
            "smisum, `facility_location`": ours(function="facility_location"),
            **{f"sumy's {x}": peer(x, [(texts, words) for texts, _ in data]) for x in SUMY},
            "Random": ours(optimizer="random"),
        }
        columns.append({method: rouge(texts, data) for method, texts in summaries.items()})
    print("| Method | Opinosis, 20 words | OpoSum, 75 words |\n|---|---|---|")
    for method in columns[0]:
        print(f"| {method} |", *(f"{column[method]} |" for column in columns))


if __name__ == "__main__":
    main()

"""sumy's methods, and ROUGE by rouge-score. `summaries.py TASK FILE` reads JSON and prints it."""

import json
import re
import sys
from importlib import import_module

METHODS = {
    "LexRank": "lex_rank",
    "TextRank": "text_rank",
    "SumBasic": "sum_basic",
    "Lsa": "lsa",
    "Luhn": "luhn",
    "KL": "kl",
}


class Words:
    """The sentences are given, so NLTK's data need not be downloaded."""

    language = "english"

    def to_words(self, sentence):
        return re.findall(r"[^\W\d_][\w'-]*", sentence)


def summary(method, texts, words):
    """The best-rated sentences that fit."""
    from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
    from sumy.nlp.stemmers import Stemmer
    from sumy.utils import get_stop_words

    module = import_module(f"sumy.summarizers.{METHODS[method]}")
    summarizer = getattr(module, f"{method}Summarizer")(Stemmer("english"))
    summarizer.stop_words = get_stop_words("english")

    def fitting(rated):
        kept, left = [], words
        for each in rated:
            if (size := len(str(each.sentence).split())) <= left:
                kept, left = [*kept, each], left - size
        return kept

    document = ObjectDocumentModel([Paragraph([Sentence(text, Words()) for text in texts])])
    return " ".join(map(str, summarizer(document, fitting)))


def scores(pairs):
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rouge1", "rouge2"], use_stemmer=True)
    each = [[scorer.score(x, text) for x in references] for text, references in pairs]
    return [
        100 * sum(sum(x[name].fmeasure for x in own) / len(own) for own in each) / len(each)
        for name in ("rouge1", "rouge2")
    ]


if __name__ == "__main__":
    with open(sys.argv[2], encoding="utf-8") as file:  # noqa: PTH123
        task, data = sys.argv[1], json.load(file)
    print(json.dumps(scores(data) if task == "rouge" else [summary(task, *each) for each in data]))

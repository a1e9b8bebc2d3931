"""The flags that commands share, and the way from them to a spec."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from smisum.cli.output import Destination
from smisum.core.errors import InputError

if TYPE_CHECKING:
    from smisum.data.source import Source
    from smisum.spec.load import RawSpec
    from smisum.spec.schema import Spec

_METHOD = "Method"
_SETS = "Sets: a FILE, COLUMN=A,B (or id=, index=, tags=, text=, selection=) or YAML"

_TOPICS = {
    "function": "functions",
    "mode": "modes",
    "optimizer": "optimizers",
    "similarity": "similarities",
}
_CONSTRAINTS = "Constraints"
_TABLES = "Tables, text and video"

_SELECTORS = {"id": "ids", "ids": "ids", "index": "indices", "indices": "indices", "tags": "tags"}
_SET_FLAGS = ("query", "private", "given", "include", "exclude", "initial")
_CONDITION = re.compile(r"([^=/\\]+)=(.*)", re.DOTALL)


def _key(name: str, metavar: str, panel: str | None, description: str, *short: str) -> Any:
    return typer.Option(
        f"--{name}",
        *short,
        metavar=metavar,
        help=description,
        rich_help_panel=panel,
        show_default=False,
        autocompletion=_completer(_TOPICS[name]) if name in _TOPICS else None,
    )


def _completer(topic: str) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        from smisum.spec.catalogue import catalogue

        return [entry.name for entry in catalogue()[topic] if entry.name.startswith(incomplete)]

    return complete


# Each flag is a list, so that the last of a repeat does not win unseen. Sets unite; others refuse.
_Values = list[str] | None

Features = Annotated[
    _Values,
    typer.Argument(
        metavar="FEATURES",
        help="A table, array, text, video or folder; several, as shards; - for standard input.",
        show_default=False,
    ),
]
Config = Annotated[
    list[Path] | None, _key("config", "SPEC", None, "A YAML spec, or a result to run again.", "-c")
]
Settings = Annotated[_Values, _key("set", "KEY=VALUE", None, "Set any spec key, as in a.b=1.")]
Output = Annotated[
    Path | None, _key("output", "FILE", None, "Write a file, in the format of its suffix.", "-o")
]
Budget = Annotated[_Values, _key("budget", "N", None, "How many items, as in 10 or 5%.", "-k")]
Metadata = Annotated[_Values, _key("metadata", "FILE", None, "A table of ids, labels and so on.")]
Order = Annotated[_Values, _key("order", "NAME", None, "List the picks by gain, index or time.")]
Columns = Annotated[_Values, _key("columns", "YAML", _TABLES, "{id: NAME, features: [A, B], ...}")]
Kind = Annotated[_Values, _key("kind", "NAME", _TABLES, "embeddings, records or text.")]
Text = Annotated[_Values, _key("text", "COLUMN", _TABLES, "Compare the rows by this text.")]
Ignore = Annotated[_Values, _key("ignore", "COLUMN", _TABLES, "Not a feature. May be repeated.")]
Encoding = Annotated[_Values, _key("encoding", "NAME", _TABLES, "Of text files; utf-8 by default.")]
Unit = Annotated[_Values, _key("unit", "NAME", _TABLES, "sentence, line, paragraph or file.")]
Fps = Annotated[
    _Values, _key("fps", "N", _TABLES, "Frames of a video to read a second; 2 by default.")
]
Words = Annotated[_Values, _key("words", "N", None, "For text: a budget in words.")]
References = Annotated[
    _Values, _key("references", "FILE", None, "JSON summaries, for VROUGE and ROUGE.")
]
Images = Annotated[
    _Values, _key("images", "DIR", None, "The pictures, if the ids are paths in it.")
]
Model = Annotated[
    _Values,
    _key("model", "NAME", _METHOD, "Embed pictures or text with this, such as a hub's name."),
]
Function = Annotated[
    _Values, _key("function", "NAME", _METHOD, "facility_location, log_det, ...: see smisum list.")
]
Similarity = Annotated[
    _Values, _key("similarity", "NAME", _METHOD, "cosine, rbf, dot, knn, precomputed or distances.")
]
Scale = Annotated[_Values, _key("scale", "NAME", _METHOD, "auto, none, center, standard or rank.")]
Mode = Annotated[
    _Values, _key("mode", "NAME", _METHOD, "generic, complement, smimax, nsmimax, scsk, ...")
]
Diversity = Annotated[
    _Values, _key("diversity", "SHARE", _METHOD, "How much overview to mix in, as in 30%; or λ.")
]
Optimizer = Annotated[
    _Values, _key("optimizer", "NAME", _METHOD, "auto, stochastic, local_search, random, ...")
]
Seed = Annotated[_Values, _key("seed", "N", _METHOD, "Seeds every random choice.")]
Query = Annotated[_Values, _key("query", "SET", _SETS, "Summarize what resembles these.")]
Private = Annotated[_Values, _key("private", "SET", _SETS, "Keep these and their like out.")]
Given = Annotated[_Values, _key("given", "SET", _SETS, "Already in hand: add to these.")]
Include = Annotated[_Values, _key("include", "SET", _SETS, "Must be picked.")]
Exclude = Annotated[_Values, _key("exclude", "SET", _SETS, "May not be picked.")]
Device = Annotated[_Values, _key("device", "NAME", _METHOD, "cpu or cuda.")]
Certify = Annotated[
    bool,
    typer.Option(
        "--certify", metavar="", help="Prove how close to the best it is.", rich_help_panel=_METHOD
    ),
]
Initial = Annotated[_Values, _key("initial", "SET", _SETS, "A result for local_search to polish.")]
Partition = Annotated[
    _Values, _key("partition", "BLOCKS", None, "Split into blocks: 5, or 80%,20%.")
]
Until = Annotated[
    _Values, _key("until", "SHARE", _CONSTRAINTS, "Stop at a share of the value, as in 90%.")
]
Per = Annotated[_Values, _key("per", "COLUMN", _CONSTRAINTS, "Select within each of its values.")]
Cost = Annotated[_Values, _key("cost", "YAML", _CONSTRAINTS, "{column: NAME, limit: X}")]
Groups = Annotated[_Values, _key("groups", "YAML", _CONSTRAINTS, "{column: NAME, min: A, max: B}")]
Limits = Annotated[_Values, _key("limits", "YAML", _CONSTRAINTS, "{query: 25%, private: 10%}")]


Samples = Annotated[_Values, _key("samples", "N", None, "How many draws; 1 by default.")]
Threshold = Annotated[
    _Values, _key("threshold", "T", None, "A similarity, as in 0.95. Without it, copies are found.")
]
Against = Annotated[
    _Values, _key("against", "OTHER", None, "Also drop what matches an item of this.")
]
Kernel = Annotated[
    _Values, _key("kernel", "NAME", _METHOD, "The similarity is L (likelihood) or K (marginal).")
]
Quality = Annotated[
    _Values, _key("quality", "COLUMN", _METHOD, "Favour the items that score higher in it.")
]
Learned = Annotated[_Values, _key("learned", "FILE", _METHOD, "The model beside a learned spec.")]
ItemWeight = Annotated[
    _Values, _key("item-weight", "COLUMN", _METHOD, "How much each item counts.")
]
Lookalikes = Annotated[
    _Values, _key("lookalikes", "CHOICE", _SETS, "bar or allow what looks like a private item.")
]


SUFFIXES = {
    ".json": ("json",),
    ".html": ("html",),
    ".csv": ("csv", "rows"),
    ".parquet": ("parquet",),
    ".jsonl": ("jsonl", "rows", "json"),
    ".npy": ("npy",),
    ".npz": ("npz",),
    ".md": ("text",),
    ".txt": ("list", "ids", "indices", "text", "rows", "table", "csv", "json", "jsonl"),
}


class Format(StrEnum):
    TABLE = "table"
    IDS = "ids"
    INDICES = "indices"
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    ROWS = "rows"
    JSONL = "jsonl"
    HTML = "html"


class _ListFormat(StrEnum):
    TABLE = "table"
    IDS = "ids"
    INDICES = "indices"
    JSON = "json"
    CSV = "csv"


COLLECTIONS = typer.Argument(
    metavar="COLLECTION", help="Files or folders, one for each.", show_default=False
)


def folder_option(description: str) -> Any:
    return typer.Option("--output", "-o", metavar="DIR", help=description, show_default=False)


def format_option(default: str = "a table on a terminal, and ids into a pipe") -> Any:
    return typer.Option(
        "--format", case_sensitive=False, help=f"By default {default}.", show_default=False
    )


AnyFormat = Annotated[Format | None, format_option()]
CopyTo = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Copy the listed files there too.")
]
Print0 = Annotated[
    bool, typer.Option("--print0", "-0", metavar="", help="End each id with NUL, for xargs -0.")
]
ListFormat = Annotated[_ListFormat | None, format_option()]
LIST_FORMATS = {".json": ("json",), ".csv": ("csv",), ".txt": ("ids", *_ListFormat)}


class _TableOrJson(StrEnum):
    TABLE = "table"
    JSON = "json"


TableOrJson = Annotated[_TableOrJson | None, format_option("a table")]
TABLE_OR_JSON = {".json": ("json",), ".txt": ("table", "json")}
"""The formats that a file of each suffix can hold."""


def spec_file(config: list[Path] | None) -> Path | None:
    if config and len(config) > 1:
        raise InputError("--config is given more than once. Keep one.")
    return Path(config[0]) if config else None


def checked_spec(
    parameters: dict[str, Any],
    destination: Destination,
    first: Iterable[tuple[str, Any]] = (),
    raw: RawSpec | None = None,
) -> Spec:
    """The spec that the flags describe, once it is known that the output spares its inputs."""
    from smisum.spec.load import load_spec

    path = spec_file(parameters["config"])
    spec = load_spec(raw or path, [*first, *overrides(parameters)])
    destination.check(inputs_of(spec, path))
    return spec


def inputs_of(spec: Spec, path: Path | None) -> list[Source]:
    """All that a spec reads, and its own file."""
    from smisum.data.file_formats import medium_of
    from smisum.data.reading import files_of
    from smisum.data.source import Source
    from smisum.spec.load import sources_of

    sources = sources_of(spec)
    folders = (x for x in sources if any(map(os.path.isdir, x.paths)) and not medium_of(x))
    shards = (Source(x.key, several=files) for x in folders if (files := files_of(x)))
    return [*([Source("spec", path)] if path else []), *sources, *shards]


def overrides(parameters: dict[str, Any]) -> list[tuple[str, Any]]:
    """The spec's overrides: the flags that are named after its keys, and then each `--set`."""
    from smisum.spec.schema import NESTED_KEYS, Spec

    found: list[tuple[str, Any]] = []
    for key in (*Spec.__struct_fields__, *NESTED_KEYS):
        if parameters.get(key) is True:
            found.append((key, "true"))
        elif key in ("features", "metadata", "against") and (paths := parameters.get(key)):
            found.append((key, _shards(paths, key)))
        elif key == "ignore" and (names := parameters.get(key)):
            found.append((NESTED_KEYS[key], [*names]))
        elif key in _SET_FLAGS and (texts := parameters.get(key)):
            sets = [_item_set(text, f"--{key}") for text in texts]
            found.append((key, sets[0] if len(sets) == 1 else {"union": sets}))
        else:
            values = (_value(text, f"--{key}") for text in parameters.get(key) or ())
            found += [(NESTED_KEYS.get(key, key), value) for value in values]
    for assignment in parameters.get("settings") or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in function.ridge=2.")
        found.append((key.strip(), _value(text, f"--set {key}")))
    if repeated := [key for key, count in Counter(key for key, _ in found).items() if count > 1]:
        raise InputError(f"{repeated[0]} is given more than once. Keep one, and list values in it.")
    return found


def _shards(paths: str | Sequence[str], key: str) -> Any:
    if isinstance(paths, str) or len(paths) == 1:
        path = paths if isinstance(paths, str) else paths[0]
        return path if key == "features" or os.path.exists(path) else _value(path, f"--{key}")  # noqa: PTH110
    if "-" in paths:
        raise InputError(f"{key}: standard input cannot be one of several shards. Give files.")
    return [*map(Path, paths)]


def _is_yaml(text: str) -> bool:
    return text.lstrip().startswith(("{", "[")) and not text.startswith("{name}")


def _value(text: str, flag: str) -> Any:
    if not _is_yaml(text):
        return text
    from smisum.spec.text import parse_spec

    return parse_spec(text, flag)


def _item_set(text: str, flag: str) -> Any:
    condition = _CONDITION.fullmatch(text)
    if _is_yaml(text):
        return _value(text, flag)
    if condition is None or os.path.exists(text):  # noqa: PTH110  (Path.exists raises on long text)
        # Even `null` is a path here, so that a script's slip cannot drop a private set.
        return Path(text) if text not in ("", "-") else text
    column, values = condition[1], [value.strip() for value in condition[2].split(",")]
    if column in ("selection", "text"):
        return {column: condition[2]}
    return {_SELECTORS[column]: values} if column in _SELECTORS else {"where": {column: values}}

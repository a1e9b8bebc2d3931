"""Which keys each mode and command needs and takes. A key that would be ignored is an error."""

from collections.abc import Set
from typing import Literal, NamedTuple

from smisum.core.errors import InputError

type Mode = Literal[
    "generic",
    "complement",
    "smimax",
    "cgmax",
    "nsmimax",
    "csmimax",
    "scsk",
    "partition",
    "centroid",
]

PURPOSES: dict[Mode, tuple[str, str]] = {
    "generic": ("budget", "An overview of everything: max f(A)."),
    "complement": ("budget", "An overview without outliers: max I(A; V∖A)."),
    "smimax": ("query", "The part that resembles a query: max I(A; Q)."),
    "cgmax": ("private", "An overview away from private items: max f(A | P)."),
    "csmimax": ("query, private", "Like the query, away from private items: max I(A; Q | P)."),
    "nsmimax": ("private", "Trade worth against leaks: max λ·g(A) − I(A; P), plus any I(A; Q)."),
    "scsk": ("limits", "Hard caps on what is off the query, f(A | Q), and on leaks, I(A; P)."),
    "partition": ("partition", "Split every item into even shards, folds or clusters."),
    "centroid": ("sets", "The consensus of several summaries: min Σ D(A, S_i)."),
}
"""The keys that lead to each mode, and what it is for."""

_SELECTING = frozenset(
    {"budget", "until", "per", "cost", "groups", "diversity", "optimizer", "initial", "references"}
    | {"given", "include", "exclude", "certify", "quality", "order", "words", "learned"}
)


class _Keys(NamedTuple):
    needed: tuple[str, ...]
    optional: frozenset[str] = _SELECTING


_KEYS: dict[Mode, _Keys] = {
    "generic": _Keys(()),
    "complement": _Keys(()),
    "smimax": _Keys(("query",)),
    "cgmax": _Keys(("private",)),
    "csmimax": _Keys(("query", "private")),
    "nsmimax": _Keys(("private",), _SELECTING | {"query"}),
    "scsk": _Keys(("limits",), _SELECTING | {"query", "private"}),
    "partition": _Keys(("partition",), frozenset()),
    "centroid": _Keys(("sets",), frozenset({"exclude", "references"})),
}
MODE_KEYS = frozenset(key for keys in _KEYS.values() for key in (*keys.needed, *keys.optional))


COMMAND_KEYS = {
    "kernel": "sample",
    "samples": "sample",
    "match": "match",
    "threshold": "duplicates",
    "against": "duplicates",
}
"""The keys that belong to one command."""
_ALSO_TAKEN = {
    "select": MODE_KEYS | {"mode"},
    "sample": {"budget", "include", "exclude", "private", "quality"},
    "match": {"budget", "optimizer"},
    "duplicates": {"quality"},
    # A spec for `centroid` serves here too.
    "measure": {"sets", "budget", "exclude", "references", "mode"},
}


def check_command(command: str, keys: Set[str]) -> None:
    for key in sorted(keys - _ALSO_TAKEN[command]):
        if (owner := COMMAND_KEYS.get(key, "select")) != command:
            raise InputError(
                f"{key}: {command} would ignore it. Remove it, or run `smisum {owner}`."
            )


def infer_mode(keys: Set[str]) -> Mode:
    modes: tuple[Mode, ...] = ("partition", "scsk", "csmimax", "smimax", "cgmax", "generic")
    return next(mode for mode in modes if keys >= set(_KEYS[mode].needed))


def check_keys(mode: Mode, keys: Set[str]) -> None:
    needed, optional = _KEYS[mode]
    if missing := [key for key in needed if key not in keys]:
        raise ValueError(f"mode: {mode} needs {missing[0]}. Add it, or use {infer_mode(keys)}")
    if ignored := sorted(keys - {*needed, *optional}):
        fitting = [
            other
            for other, its in _KEYS.items()
            if {*its.needed} <= keys <= {*its.needed, *its.optional}
        ]
        instead = f", or use mode: {fitting[0]}" if fitting else ""
        raise ValueError(f"mode: {mode} would ignore {ignored[0]}. Remove it{instead}")

"""The ways in which a spec names a set of items."""

import os
from collections.abc import Container, Mapping, Sequence, Set
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from msgspec import Struct

from smisum.core.settings import Count, NonNegative, Positive, Settings
from smisum.data.source import Source

type Lookalikes = Literal["auto", "bar", "allow"]

MOST_EXAMPLES = 100
"""More indices or ids than this are a list of every private item, and not examples of them."""
MAY_BE_EMPTY = ("given", "include", "exclude")
"""The sets for which listing nothing means none. In any other, that is taken for a slip."""

_TRUTHS = {bool, np.bool_}


class Ambiguous(Source):
    """A list, a flat array or a column from Python, which may name rows or be outside items.

    It waits under `selection` until the collection shows which it is.
    """


class Rows(Settings, frozen=True):
    """Items of the collection, named in one way."""

    selectors: ClassVar[tuple[str, ...]] = ("indices", "ids", "where", "tags", "selection", "union")
    shorthand: ClassVar[str | None] = "selection"

    indices: list[int] | None = None
    ids: list[str] | None = None
    where: dict[str, list[str]] | None = None
    tags: list[str] | None = None
    selection: Source | None = None
    union: Sequence[Rows] | None = None

    @property
    def used_selectors(self) -> list[str]:
        return [key for key in self.selectors if getattr(self, key) is not None]

    @property
    def parts(self) -> list[Self]:
        """The sets that it unites, or itself."""
        if not self.union:
            return [self]
        return cast(list[Self], [part for each in self.union for part in each.parts])

    @property
    def is_empty(self) -> bool:
        return all([] in (part.indices, part.ids) for part in self.parts)

    def __post_init__(self) -> None:
        if len(used := self.used_selectors) != 1:
            found = f", not {' and '.join(used)}" if used else ""
            raise ValueError(f"give exactly one of {', '.join(self.selectors)}{found}")


class Items(Rows, frozen=True):
    """Items of the collection, or from outside it.

    In a result, `count` stands in for a set that would name private items.
    """

    selectors = (*Rows.selectors, "features", "text")
    shorthand = "features"

    union: Sequence[Items] | None = None
    features: Source | None = None
    text: list[str] | None = None
    count: Count | None = None

    def __post_init__(self) -> None:
        if self.count is not None and not self.used_selectors:
            raise ValueError(
                "a result does not record a set that names private items. Give it again, as a "
                "flag or with --set"
            )
        super().__post_init__()


class Query(Items, frozen=True):
    strength: NonNegative = 1.0
    pick: bool = True


class Given(Items, frozen=True):
    chain: bool = True
    """Whether a result brings along what it was given itself."""


class PrivateItems(Items, frozen=True):
    union: Sequence[PrivateItems] | None = None
    lookalikes: Lookalikes = "auto"

    def examples(self, inherited: Lookalikes = "auto") -> list[PrivateItems]:
        """The parts whose look-alikes are barred."""
        choice = inherited if self.lookalikes == "auto" else self.lookalikes
        if self.union:
            return [part for each in self.union for part in each.examples(choice)]
        are_few = 0 < len(self.indices or self.ids or ()) <= MOST_EXAMPLES
        is_barred = choice == "bar" or (
            choice == "auto" and (are_few or self.features or self.text)
        )
        return [self] if is_barred else []


class Private(PrivateItems, frozen=True):
    strength: Positive | None = None


def set_keys(value: Any, known: Container[str], key: str, folder: Path) -> Any:
    """A set as a mapping of its `known` keys, if its form says which. Otherwise the value."""
    takes_outside = "features" in known
    if is_result(value):
        return {"selection": value}
    if isinstance(value, Mapping):
        is_data = value and all(x not in known and _is_vector(row) for x, row in value.items())
        return {"features": value} if is_data and takes_outside else value
    if (entries := flat_entries(value)) == [] or getattr(value, "shape", ())[:1] == (0,):
        return {"indices": []}
    if entries is None:  # `argwhere` gives row numbers as a column.
        is_column = _holds_integers(value) and value.shape[1:] == (1,)
        return {"selection": Ambiguous(key, data=value)} if is_column else value
    if takes_outside and all(_is_record(entry, known) for entry in entries):
        return {"features": value}
    if isinstance(value, tuple) and len(value) == 1 and _holds_integers(value[0]):
        return set_keys(value[0], known, key, folder)  # And `where` gives them in a tuple.
    return _listed_keys(value, entries, key, folder, takes_outside)


def _listed_keys(
    value: Any, entries: list[Any], key: str, folder: Path, takes_outside: bool
) -> Any:
    """The keys for a list or a flat array, by what its entries are."""
    is_list, kinds = isinstance(value, Sequence | Set), set(map(type, entries))
    if all(issubclass(kind, Integral | np.bool_) for kind in kinds):
        # An array may be one item. A list may be a mask, or an item only if it has repeats.
        is_plain = is_list and kinds.isdisjoint(_TRUTHS) and len({*entries}) == len(entries)
        return {"indices": entries} if is_plain else {"selection": Ambiguous(key, data=value)}
    if kinds & _TRUTHS:
        return {"selection": value}  # A mask with gaps, which its reader explains.
    is_text = takes_outside and all(issubclass(kind, str) for kind in kinds)
    if is_text and (not is_list or _are_passages(entries, folder)):
        return {"selection": Ambiguous(key, data=value)}
    is_union = is_list and any(_is_set(entry, folder, takes_outside) for entry in entries)
    return {"union": entries} if is_union else value


def flat_entries(value: Any) -> list[Any] | None:
    """The entries of a list, or of any library's one-dimensional array. None for anything else."""
    if isinstance(value, list | tuple | range | Set):
        return list(value)
    if len(getattr(value, "shape", (0,))) != 1:
        return None
    as_list = next((x for x in ("tolist", "to_list", "to_pylist") if hasattr(value, x)), None)
    return None if as_list is None else list(getattr(value, as_list)())


def is_mask(value: Any) -> bool:
    entries = flat_entries(value) or ()
    return bool(entries) and set(map(type, entries)) <= _TRUTHS


def is_result(value: Any) -> bool:
    """Whether it is what a task returned, or the JSON of that."""
    if isinstance(value, Mapping):
        return "format" in value and isinstance(value.get("spec"), Mapping)
    return isinstance(value, Struct) and hasattr(value, "spec")


def is_fractional(entries: Sequence[Any]) -> bool:
    """Whether they are numbers that cannot be row numbers."""
    return all(isinstance(x, Real) for x in entries) and any(x % 1 for x in entries)


def _holds_integers(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iu"


def _is_record(value: Any, known: Container[str]) -> bool:
    return isinstance(value, dict) and sum(key not in known for key in value) > 1


def _is_vector(value: Any) -> bool:
    return is_fractional(flat_entries(value) or ())


def _is_set(entry: Any, folder: Path, takes_outside: bool) -> bool:
    """Whether a list's entry is a set of its own, and not an id or an outside item's features."""
    if isinstance(entry, str):
        return "." in entry or "/" in entry or os.path.exists(folder / entry)  # noqa: PTH110
    if isinstance(entry, Mapping | os.PathLike | range | Set) or is_result(entry):
        return True
    is_table = any(hasattr(entry, name) for name in ("iloc", "columns", "column_names"))
    return is_table or (not takes_outside and flat_entries(entry) is not None)


def _are_passages(entries: list[str], folder: Path) -> bool:
    """Whether strings are text, and neither single words nor paths."""
    paths = [folder / entry for entry in entries]
    has_words = (" " in x.strip() and not Path(x).suffix[1:].isalnum() for x in entries)
    return any(has_words) and not any(map(os.path.exists, paths))

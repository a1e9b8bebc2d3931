"""The types of the Python functions' arguments, and their way into a spec."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, Protocol, TypedDict

import numpy as np

from smisum.core.device import DeviceName
from smisum.core.errors import InputError
from smisum.data.columns import Kind, Unit
from smisum.spec.item_sets import Lookalikes
from smisum.spec.keys import Mode
from smisum.spec.load import Override, RawSpec, SpecLike, read_spec
from smisum.spec.schema import NESTED_KEYS, Order
from smisum.spec.terms import Scale
from smisum.studies.learned import Learned
from smisum.tasks.results import Duplicates, Matching, Result, Samples


class Shaped(Protocol):
    """An array or a table of any library."""

    @property
    def shape(self) -> Any: ...


type PathLike = str | os.PathLike[str]
type Data = PathLike | Shaped | Sized
"""A path, an array, a tensor, a table, a list of rows or of strings, or a mapping."""
type SetLike = Data | Result | Duplicates
"""A set: its keys, indices, a boolean mask, a result, outside items, or a list of sets."""
type SelectionLike = Result | PathLike | Shaped | Iterable[Any]
"""Picks: a result, indices, ids or a boolean mask, or a file that holds picks."""
type SpecSource = SpecLike | Result | Samples | Matching | Duplicates | Learned
type Whole = int | np.integer[Any]
type Number = float | np.integer[Any] | np.floating[Any]
type Keys = Mapping[str, Any]

SHORT_KEYS = {"k": "budget"}


class SpecKeys(TypedDict, total=False):
    """The keys of a spec as keywords. None counts as not given.

    A name may be in any letter case and come from a variable, so `str` stands beside its choices.
    """

    features: Data | None
    metadata: Data | None
    images: PathLike | None
    model: PathLike | None
    columns: Keys | None
    kind: Kind | str | None
    text: str | None
    ignore: str | Sequence[str] | None
    encoding: str | None
    unit: Unit | str | None
    fps: Number | None
    scale: Scale | str | None
    similarity: str | Keys | None
    function: str | Keys | Callable[[Any], Any] | None
    mode: Mode | str | None
    budget: Number | str | None
    """A number of items, or a share: "5%", or a float below 1."""
    k: Number | str | None
    """Short for `budget`."""
    words: Whole | None
    until: Number | str | None
    per: str | None
    cost: Keys | None
    groups: Keys | Sequence[Keys] | None
    limits: Keys | None
    query: SetLike | None
    private: SetLike | None
    lookalikes: Lookalikes | str | None
    given: SetLike | None
    include: SetLike | None
    exclude: SetLike | None
    diversity: Number | str | Keys | None
    item_weight: str | None
    quality: str | Keys | None
    learned: PathLike | Keys | None
    partition: Whole | Sequence[Number | str] | Keys | None
    sets: Keys | None
    references: Data | None
    match: Data | None
    kernel: str | None
    samples: Whole | None
    threshold: Number | None
    against: Data | None
    optimizer: str | Keys | None
    initial: SetLike | None
    seed: Whole | None
    certify: bool | np.bool_ | None
    order: Order | str | None
    device: DeviceName | str | None


class ComparisonKeys(SpecKeys, total=False):
    """The keywords of `compare`."""

    runs: Keys | None
    grid: Keys | None
    metrics: str | Sequence[str] | None


def as_overrides(features: Data | None, keys: Keys) -> list[Override]:
    """The keywords that were given, under their dotted keys."""
    given = {key: value for key, value in keys.items() if value is not None}
    for short, key in SHORT_KEYS.items():
        if short in given and key in given:
            raise InputError(f"{short} is short for {key}, and both are given. Keep one.")
    if features is not None:
        given["features"] = features
    names = SHORT_KEYS | NESTED_KEYS
    overrides = [(names.get(key, key), value) for key, value in given.items()]
    # A nested key comes after the mapping that it belongs in.
    return sorted(overrides, key=lambda override: override[0] in NESTED_KEYS.values())


def raw_spec(spec: SpecSource | None) -> RawSpec:
    if isinstance(spec, Learned):
        return read_spec(spec.spec)
    return read_spec(
        spec.to_dict() if isinstance(spec, Result | Samples | Matching | Duplicates) else spec
    )

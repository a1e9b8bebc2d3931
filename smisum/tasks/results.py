"""What a run returns. The JSON files are these types, field for field."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Self

import msgspec

from smisum.solvers.problem import Guarantee, StopReason
from smisum.spec.migration import RESULT_FORMAT

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN = 10


class Metrics(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A summary's scores. Each is None, and not in the JSON, if the spec lacks what it needs."""

    rouge1: float | None = None
    rouge2: float | None = None
    vrouge: float | None = None
    vrouge_precision: float | None = None
    query_representation: float | None = None
    private_representation: float | None = None
    total_distance: float | None = None
    labels: dict[str, int] | None = None
    block_values: list[float] | None = None

    def numbers(self) -> dict[str, float]:
        """The metrics that fit one cell each, with a label's count as `labels.dog`."""
        known = msgspec.to_builtins(self)
        counts = {f"labels.{label}": count for label, count in (self.labels or {}).items()}
        return {name: x for name, x in known.items() if isinstance(x, float)} | counts

    def __getitem__(self, name: str) -> Any:
        return msgspec.to_builtins(self)[name]

    def __contains__(self, name: str) -> bool:
        return name in msgspec.to_builtins(self)


class Usage(msgspec.Struct):
    """How much of a limit a summary uses."""

    used: float
    limit: float


class GivenItems(msgspec.Struct, kw_only=True):
    """The items that a run was given, for a later round to bring along."""

    indices: list[int]
    ids: list[str] | None
    features: list[str | list[str]]
    """The files of outside items."""


def pretty_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


class _Document(msgspec.Struct, kw_only=True):
    format: int = RESULT_FORMAT

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def to_json(self) -> str:
        return pretty_json(self)

    def _described(self, notes: Sequence[str], **shown: Any) -> str:
        """A short repr, with these fields and the notes' count."""
        fields = [f"{name}={_brief(x)}" for name, x in shown.items() if x is not None]
        count = [f"notes=<{len(notes)}>"] if notes else []
        return f"{type(self).__name__}({', '.join(fields + count)})"


class Result(_Document, kw_only=True):
    """A summary, as `select` made it."""

    indices: list[int]
    ids: list[str] | None
    texts: list[str] | None = None
    gains: list[float] | None
    ranks: list[int] | None = None
    """In any other order than by gain: the step, from 1, at which each item was picked."""
    blocks: list[list[int]] | None = None
    value: float
    exact: bool = True
    """Or else the value, and each running sum of the gains, is a lower bound."""
    metrics: Metrics
    constraints: dict[str, Usage] = {}
    stop_reason: StopReason
    notes: list[str]
    optimizer: str
    """The optimizer that ran, which `auto` chooses."""
    guarantee: Guarantee | None
    upper_bound: float | None = None
    given: GivenItems | None = None
    spec: dict[str, Any]

    def __repr__(self) -> str:
        if self.blocks is not None:
            return self._described(
                self.notes, block_sizes=[*map(len, self.blocks)], value=self.value
            )
        return self._described(
            self.notes, indices=self.indices, value=self.value, stop_reason=self.stop_reason
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each pick, or for each item of a partition. `value` is the running total."""
        if self.blocks is not None:
            numbers = block_of(self.blocks)
            return _frame(index=range(len(numbers)), block=numbers)
        return _frame(
            rank=self.steps,
            index=self.indices,
            id=self.ids,
            text=self.texts,
            gain=self.gains,
            value=self.running_values,
        )

    @property
    def steps(self) -> list[int]:
        """The step, from 1, at which each item was picked."""
        return self.ranks or [*range(1, len(self.indices) + 1)]

    @property
    def running_values(self) -> list[float] | None:
        """For each pick, the objective once it was added."""
        totals = [*accumulate(self.by_gain().gains or ())]
        return None if self.gains is None else [totals[step - 1] for step in self.steps]

    def by_gain(self) -> Self:
        """The result with its picks in the order in which they were made."""
        steps = self.steps
        ordered = self.reordered(sorted(range(len(steps)), key=steps.__getitem__))
        return msgspec.structs.replace(ordered, ranks=None)

    def reordered(self, positions: Sequence[int]) -> Self:
        lists = {
            "indices": self.indices,
            "ids": self.ids,
            "texts": self.texts,
            "gains": self.gains,
            "ranks": self.steps,
        }
        moved = {name: x and [x[at] for at in positions] for name, x in lists.items()}
        return msgspec.structs.replace(self, **moved)


class Samples(_Document, kw_only=True):
    """Draws from a DPP."""

    samples: list[list[int]]
    ids: list[list[str]] | None
    log_probabilities: list[float]
    marginals: list[float] | None
    """Each item's chance of being in a draw. None with a private set, which zeros would mark."""
    expected_size: float
    notes: list[str]
    spec: dict[str, Any]

    def __repr__(self) -> str:
        sizes = [*map(len, self.samples)]
        return self._described(self.notes, sizes=sizes, expected_size=self.expected_size)

    def to_frame(self) -> pd.DataFrame:
        """A row for each item of each draw."""
        return _frame(
            sample=[number for number, sample in enumerate(self.samples) for _ in sample],
            index=[item for sample in self.samples for item in sample],
            id=self.ids and [name for names in self.ids for name in names],
        )


class Matching(_Document, kw_only=True):
    """Pairs of one item from each of two collections."""

    pairs: list[tuple[int, int]]
    first_ids: list[str] | None
    second_ids: list[str] | None
    similarities: list[float]
    gains: list[float]
    value: float
    notes: list[str]
    spec: dict[str, Any]

    def __repr__(self) -> str:
        return self._described(self.notes, pairs=self.pairs, value=self.value)

    def to_frame(self) -> pd.DataFrame:
        """A row for each pair."""
        return _frame(
            rank=range(1, len(self.pairs) + 1),
            first=[first for first, _ in self.pairs],
            first_id=self.first_ids,
            second=[second for _, second in self.pairs],
            second_id=self.second_ids,
            similarity=self.similarities,
            gain=self.gains,
        )


class Duplicates(_Document, kw_only=True):
    """The items to keep, and those that repeat them or another collection's."""

    keep: list[int]
    ids: list[str] | None
    """Those of the kept items."""
    groups: list[list[int]]
    """Each has its kept item first, and at least one more."""
    matches: list[tuple[int, int]]
    """A dropped item, and its match in `against`."""
    notes: list[str]
    spec: dict[str, Any]

    def __repr__(self) -> str:
        counts = {"groups": len(self.groups), "matches": len(self.matches) or None}
        return self._described(self.notes, keep=self.keep, **counts)

    @property
    def dropped(self) -> list[int]:
        repeats = (row for group in self.groups for row in group[1:])
        return sorted([*repeats, *(row for row, _ in self.matches)])

    def reasons(self, rows: Sequence[int]) -> dict[str, list[int | None]]:
        """For these rows: the item that is kept in each one's place, and any match."""
        kept = {row: group[0] for group in self.groups for row in group[1:]}
        columns = {"duplicate_of": kept} | (
            {"match": dict(self.matches)} if "against" in self.spec else {}
        )
        return {name: [*map(known.get, rows)] for name, known in columns.items()}

    def to_frame(self) -> pd.DataFrame:
        """A row for each item."""
        rows, kept = range(len(self.keep) + len(self.dropped)), set(self.keep)
        frame = _frame(index=rows, keep=[row in kept for row in rows], **self.reasons(rows))
        return frame.astype(dict.fromkeys(frame.columns[2:], "Int64"))


class Evaluation(_Document, kw_only=True):
    """The scores of a selection made anywhere."""

    size: int
    value: float
    metrics: Metrics
    notes: list[str]
    spec: dict[str, Any]

    def __repr__(self) -> str:
        scores = {name: x for name, x in self.metrics.numbers().items() if "." not in name}
        return self._described(self.notes, size=self.size, value=self.value, **scores)


def block_of(blocks: list[list[int]]) -> list[int]:
    """Each item's block."""
    numbered = {index: number for number, block in enumerate(blocks) for index in block}
    return [numbered[index] for index in range(len(numbered))]


def _frame(**columns: Sequence[Any] | None) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})


def _brief(value: object) -> str:
    if isinstance(value, list) and len(value) > _MOST_SHOWN:
        return f"{str(value[:_MOST_SHOWN])[:-1]}, ... {len(value):,} in all]"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)

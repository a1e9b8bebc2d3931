"""What a run returns. The JSON files are these types, field for field."""

from typing import Any

import msgspec

from smisum.solvers.problem import Guarantee, StopReason
from smisum.spec.migration import RESULT_FORMAT


class Metrics(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A summary's scores. Each is None, and not in the JSON, if the spec lacks what it needs."""

    vrouge: float | None = None
    vrouge_precision: float | None = None
    query_representation: float | None = None
    private_representation: float | None = None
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
    features: list[str]
    """The files of outside items."""


def pretty_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


class _Document(msgspec.Struct, kw_only=True):
    format: int = RESULT_FORMAT

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def to_json(self) -> str:
        return pretty_json(self)


class Result(_Document, kw_only=True):
    """A summary, as `select` made it."""

    indices: list[int]
    ids: list[str] | None
    gains: list[float] | None
    blocks: list[list[int]] | None = None
    value: float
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


class Evaluation(_Document, kw_only=True):
    """The scores of a selection made anywhere."""

    size: int
    value: float
    metrics: Metrics
    notes: list[str]
    spec: dict[str, Any]

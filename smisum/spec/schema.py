"""Every key of a spec, with its type and default, and the rules between keys."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta

from smisum.core.device import DeviceName
from smisum.core.settings import Count, Positive, Settings, Whole
from smisum.core.tiles import Progress, no_progress
from smisum.data.columns import Columns, Roles, Unit
from smisum.data.medium import EmbedOptions
from smisum.data.source import Source
from smisum.functions.ground import FunctionSettings
from smisum.kernels.precomputed import PrecomputedSettings
from smisum.solvers.auto import Auto
from smisum.solvers.distributed import Distributed
from smisum.solvers.local_search import Constructive, LocalSearch
from smisum.spec.item_sets import Given, Items, Private, Query, Rows
from smisum.spec.keys import COMMAND_KEYS, MODE_KEYS, Mode, check_command, check_keys, infer_mode
from smisum.spec.sections import (
    AUTO_QUALITY,
    NO_QUALITY,
    Cost,
    Grouping,
    Limits,
    Match,
    Partition,
    Quality,
    References,
)
from smisum.spec.terms import (
    AnyFunction,
    AnySimilarity,
    Diversity,
    Scale,
    has_shares,
    leaves,
    percentage,
    share,
)

type AnyOptimizer = Constructive | LocalSearch


type Order = Literal["gain", "index", "time"]

COMPARISON_KEYS = ("runs", "grid", "metrics")
NESTED_KEYS = {
    "lookalikes": "private.lookalikes",
    "kind": "columns.kind",
    "text": "columns.text",
    "ignore": "columns.ignore",
}
"""Those that have a flag and a keyword of their own."""
SET_KEYS = ("private", "query", "given", "include", "exclude", "initial")


class Spec(Settings, frozen=True):
    features: Source | None = None
    metadata: Source | None = None
    images: Source | None = None
    model: str | None = None
    columns: Columns = Columns()
    encoding: str | None = None
    unit: Unit | None = None
    fps: Annotated[float, Meta(gt=0, le=1000)] | None = None
    scale: Scale = "auto"
    similarity: AnySimilarity | None = None
    function: AnyFunction | None = None
    mode: Mode | None = None
    budget: Count | str | None = None
    words: Count | None = None
    until: float | str | None = None
    per: str | None = None
    cost: Cost | None = None
    groups: list[Grouping] | None = None
    limits: Limits | None = None
    query: Query | None = None
    private: Private | None = None
    given: Given | None = None
    include: Rows | None = None
    exclude: Rows | None = None
    diversity: Diversity | None = None
    item_weight: str | None = None
    """A column, or `none`."""
    quality: Quality | None = None
    learned: Source | None = None
    partition: Partition | None = None
    sets: dict[str, Items] | None = None
    references: References | None = None
    match: Match | None = None
    kernel: Literal["likelihood", "marginal"] | None = None
    samples: Count | None = None
    threshold: Positive | None = None
    against: Source | None = None
    optimizer: AnyOptimizer = Auto()
    initial: Rows | None = None
    seed: Whole = 0
    certify: bool = False
    order: Order | None = None
    device: DeviceName = "cpu"

    def __post_init__(self) -> None:
        if isinstance(self.budget, str) and not 0 < share(self.budget) <= 1:
            raise ValueError(
                f"budget: {self.budget!r} is not a number of items or a share. "
                "Write, for example, 10 or 5%"
            )
        if self.until is not None and not 0 < share(self.until) <= 1:
            raise ValueError(
                f"until: {self.until!r} is not a share. Write, for example, 0.9 or 90%"
            )
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise ValueError(
                f"encoding: {self.encoding!r} is not known. Write, for example, cp1252"
            ) from None
        if self.initial is not None and not isinstance(self.optimizer, LocalSearch):
            raise ValueError(
                "initial: only local search starts from it. Add optimizer: local_search"
            )
        if self.device != "cpu" and isinstance(self.optimizer, Distributed):
            raise ValueError("device: distributed runs on its workers' cores. Use device: cpu")
        # Sets with no mode are for `measure`, which has rules of its own.
        if self.mode is not None or self.sets is None:
            self.check_mode()

    @property
    def given_keys(self) -> set[str]:
        """The keys that are set, of those that only some modes take."""
        return {key for key in MODE_KEYS if not _is_unset(getattr(self, key))}

    @property
    def resolved_mode(self) -> Mode:
        return self.mode or infer_mode(self.given_keys)

    @property
    def block_functions(self) -> list[AnyFunction]:
        """The functions of a partition's blocks, if each has its own."""
        return (self.partition and self.partition.functions) or []

    @property
    def functions(self) -> list[FunctionSettings]:
        """Every plain function that it names, anywhere."""
        return [leaf for each in (self.function, *self.other_functions()) for leaf in leaves(each)]

    @property
    def depends_on_budget(self) -> bool:
        """Whether the objective depends on the budget, through a share or a default."""
        has_share = any(map(has_shares, (self.function, *self.other_functions())))
        has_default = any(leaf.depends_on_budget for leaf in self.functions)
        return has_share or has_default or isinstance(self.diversity_weight, str)

    @property
    def has_python_sets(self) -> bool:
        """Whether a set is an array, a mask or a result in memory."""
        parts = (part for rows in self.item_sets().values() for part in rows.parts)
        return any(part.selection is not None and part.selection.data is not None for part in parts)

    @property
    def named_sets(self) -> list[str]:
        """The dotted keys of `sets`."""
        return [f"sets.{name}" for name in self.sets or ()]

    @property
    def has_default_strength(self) -> bool:
        """Whether look-alikes are barred, and neither the mode nor ν is named."""
        if self.private is None or self.private.strength or self.mode or self.limits:
            return False
        return bool(self.private.examples())

    @property
    def quality_column(self) -> str | None:
        is_column = self.quality is not None and self.quality not in (NO_QUALITY, AUTO_QUALITY)
        return self.quality.column if self.quality and is_column else None

    @property
    def diversity_weight(self) -> float | str:
        if self.diversity is not None and self.diversity.weight is not None:
            return self.diversity.weight
        return 1.0 if self.resolved_mode in ("nsmimax", "scsk") else 0.0

    def check_command(self, command: str) -> None:
        own = {key for key in COMMAND_KEYS if getattr(self, key) is not None}
        named = {"mode"} if self.mode not in (None, "generic", "cgmax") else set()
        check_command(command, self.given_keys | own | named)

    def check_mode(self) -> None:
        check_keys(self.resolved_mode, self.given_keys)
        if (
            self.diversity is not None
            and self.diversity.weight is None
            and not self.diversity_weight
        ):
            raise ValueError("diversity: add the key weight")
        if self.limits is None:
            return
        if missing := [key for key in self.limits.given() if getattr(self, key) is None]:
            raise ValueError(f"limits.{missing[0]}: there is no {missing[0]} set to limit. Add one")
        if self.query is not None and self.limits.query is None:
            raise ValueError("mode: scsk would ignore query. Remove it, or add limits.query")

    def budget_for(self, size: int) -> int | None:
        """The budget as a number of items. A share is rounded to the nearest, and is at least 1."""
        if isinstance(self.budget, str):
            return max(1, int((percentage(self.budget) or 0) * size / 100 + 0.5))
        return self.budget

    def item_sets(self) -> dict[str, Rows]:
        """Every set that it names, by its dotted key."""
        plain = {key: items for key in SET_KEYS if (items := getattr(self, key)) is not None}
        return plain | {f"sets.{name}": items for name, items in (self.sets or {}).items()}

    def other_functions(self) -> list[AnyFunction]:
        """The functions that it names beside `function`."""
        diversity = self.diversity.function if self.diversity else None
        return [*filter(None, [diversity]), *self.block_functions]

    def metadata_columns(self) -> list[str]:
        """The columns that the spec uses for something other than features."""
        columns = [self.per, self.item_weight, self.cost.column if self.cost else None]
        if self.quality_column is not None:
            columns += [self.quality_column.removeprefix("-")]
        if self.partition is not None:
            columns += [self.partition.stratify, self.partition.together_column]
        return [
            *filter(None, columns),
            *(grouping.column for grouping in self.groups or ()),
            *(
                column
                for items in self.item_sets().values()
                for part in items.parts
                for column in part.where or ()
            ),
            *(column for leaf in self.functions for column in leaf.metadata_columns()),
        ]

    def column_roles(self, reserved: Iterable[str] = ()) -> Roles:
        """What it says of a table's columns. `reserved` names more that are not features."""
        matrix = self.similarity.name if isinstance(self.similarity, PrecomputedSettings) else None
        columns = self.columns.replace(kind="embeddings", text=None) if matrix else self.columns
        reserved = (*self.metadata_columns(), *reserved)
        # Only facility location needs no more of the caller than passes over the rows.
        is_streamed = (
            self.optimizer.name == "distributed"
            and all(x.name in ("facility_location", "query_cover") for x in self.functions)
            and self.resolved_mode in ("generic", "smimax", "cgmax", "csmimax")
            and not (matrix or self.certify or self.scale == "rank")
        )
        return Roles(
            columns,
            reserved,
            matrix=matrix,
            encoding=self.encoding,
            unit=self.unit,
            wants_text=bool(self.unit or self.words),
            is_streamed=is_streamed,
        )

    def embed_options(self, progress: Progress = no_progress) -> EmbedOptions:
        return EmbedOptions(self.model, progress=progress, fps=self.fps)


def _is_unset(value: object) -> bool:
    return value is None or value is False or value in (Auto(), NO_QUALITY, AUTO_QUALITY, "gain")

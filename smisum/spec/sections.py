"""The keys of a spec that have keys of their own, other than sets and functions."""

from typing import Annotated

from msgspec import Meta

from smisum.core.settings import Count, NonNegative, Positive, Settings, Whole
from smisum.data.source import Source
from smisum.solvers.problem import PartitionKind
from smisum.spec.terms import (
    AnyFunction,
    percentage,
    share,
)


class Cost(Settings, frozen=True):
    column: str
    limit: NonNegative
    enumerate: Annotated[int, Meta(ge=0, le=3)] = 0


class Grouping(Settings, frozen=True):
    column: str
    min: Whole = 0
    max: Whole | None = None

    def __post_init__(self) -> None:
        if self.max is None and not self.min:
            raise ValueError("give min, max or both")
        if self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}). Change one")


class Limits(Settings, frozen=True):
    query: NonNegative | str | None = None
    private: NonNegative | str | None = None

    def __post_init__(self) -> None:
        if not self.given():
            raise ValueError("give query, private or both")
        for key, amount in self.given().items():
            if isinstance(amount, str) and percentage(amount) is None:
                raise ValueError(f"{key} is {amount!r}. Write a number, or a share such as 25%")

    def given(self) -> dict[str, float | str]:
        amounts = {"query": self.query, "private": self.private}
        return {key: amount for key, amount in amounts.items() if amount is not None}


class References(Settings, frozen=True):
    shorthand = "summaries"

    summaries: Source
    words: Source | None = None


class Together(Settings, frozen=True):
    """Rows share a block if they share a value in the column, or reach the similarity."""

    column: str | None = None
    similarity: Positive | None = None

    def __post_init__(self) -> None:
        if self.column is None and self.similarity is None:
            raise ValueError("give column, similarity or both")


class Partition(Settings, frozen=True):
    shorthand = "blocks"

    blocks: Annotated[int, Meta(ge=2)] | None = None
    sizes: list[Positive | str] | None = None
    """Each block's share, or numbers in the same proportions."""
    objective: PartitionKind | None = None
    min_size: Count | None = None
    stratify: str | None = None
    together: Together | str | None = None
    """A bare name is `copies`, `none` or a column."""
    functions: list[AnyFunction] | None = None

    def __post_init__(self) -> None:
        if self.sizes is not None:
            self._check_sizes(self.sizes)
        elif self.blocks is None:
            raise ValueError("add the key blocks, or sizes")
        if self.functions is not None and self.objective != "welfare":
            raise ValueError(f"{self.kind} would ignore functions. Use objective: welfare")
        if self.functions is not None and len(self.functions) != self.count:
            raise ValueError(f"give {self.count} functions, one for each block")
        for key in filter(lambda key: getattr(self, key) is not None, ("stratify", "sizes")):
            if self.objective == "cluster" or self.min_size is not None:
                raise ValueError(
                    f"{key} sets the blocks' sizes, so cluster and min_size cannot go with it"
                )

    @property
    def kind(self) -> PartitionKind:
        return self.objective or "robust"

    @property
    def count(self) -> int:
        return self.blocks or len(self.sizes or ())

    @property
    def together_column(self) -> str | None:
        if isinstance(self.together, Together):
            return self.together.column
        return None if self.together in ("copies", "none") else self.together

    def _check_sizes(self, sizes: list[float | str]) -> None:
        if len(sizes) < 2 or not all(map(share, sizes)):
            raise ValueError("sizes lists a share for each block, as in [80%, 20%]")
        if self.blocks not in (None, len(sizes)):
            raise ValueError(
                f"there are {len(sizes)} sizes for {self.blocks} blocks. Remove blocks"
            )
        total = sum(map(share, sizes))
        if abs(total - 1) > 0.015 and (total < 1 or any(isinstance(x, str) for x in sizes)):
            raise ValueError(f"sizes add up to {total:.0%}. Make that 100%")


class Match(Settings, frozen=True):
    shorthand = "features"

    features: Source
    likeness: Annotated[float, Meta(ge=0, le=100)] = 10.0
    neighbors: Count | None = None


class Quality(Settings, frozen=True):
    shorthand = "column"

    column: str
    """With a minus before it, lower is better. `auto` and `none` are no columns."""
    weight: NonNegative | str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.weight, str) and percentage(self.weight) is None:
            raise ValueError(f"weight is {self.weight!r}. Write, for example, 0.2 or 20%")


NO_QUALITY, AUTO_QUALITY = Quality(column="none"), Quality(column="auto")
"""Under any quality but the first, a medium's blurred and blank items are picked last."""

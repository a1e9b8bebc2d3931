"""The ways in which a spec names a set of items."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self, TypeAlias, cast

from smisum.core.settings import Count, NonNegative, Positive, Settings
from smisum.data.source import Source

Lookalikes: TypeAlias = Literal["auto", "bar", "allow"]

MOST_EXAMPLES = 100
"""More indices or ids than this are a list of every private item, and not examples of them."""


class Rows(Settings, frozen=True):
    """Items of the collection, named in one way."""

    selectors: ClassVar[tuple[str, ...]] = ("indices", "ids", "where", "tags", "selection", "union")
    shorthand: ClassVar[str | None] = "selection"

    indices: list[int] | None = None
    ids: list[str] | None = None
    where: dict[str, list[str]] | None = None
    tags: list[str] | None = None
    selection: Source | None = None
    union: "Sequence[Rows] | None" = None

    @property
    def used_selectors(self) -> list[str]:
        return [key for key in self.selectors if getattr(self, key) is not None]

    @property
    def parts(self) -> list[Self]:
        """The sets that it unites, or itself."""
        if not self.union:
            return [self]
        return cast(list[Self], [part for each in self.union for part in each.parts])

    def __post_init__(self) -> None:
        if len(used := self.used_selectors) != 1:
            found = f", not {' and '.join(used)}" if used else ""
            raise ValueError(f"give exactly one of {', '.join(self.selectors)}{found}")


class Items(Rows, frozen=True):
    """Items of the collection, or from outside it.

    In a result, `count` stands in for a set that would name private items.
    """

    selectors = (*Rows.selectors, "features")
    shorthand = "features"

    union: "Sequence[Items] | None" = None
    features: Source | None = None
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
    union: "Sequence[PrivateItems] | None" = None
    lookalikes: Lookalikes = "auto"

    def examples(self, inherited: Lookalikes = "auto") -> "list[PrivateItems]":
        """The parts whose look-alikes are barred."""
        choice = inherited if self.lookalikes == "auto" else self.lookalikes
        if self.union:
            return [part for each in self.union for part in each.examples(choice)]
        are_few = 0 < len(self.indices or self.ids or ()) <= MOST_EXAMPLES
        is_barred = choice == "bar" or (choice == "auto" and (are_few or self.features))
        return [self] if is_barred else []


class Private(PrivateItems, frozen=True):
    strength: Positive | None = None

"""The spec's constraints."""

from typing import Annotated

from msgspec import Meta

from smisum.settings import NonNegative, Settings, Whole
from smisum.spec.shares import percentage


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

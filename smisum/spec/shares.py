"""Amounts that may be written as percentages."""

import re

_PERCENTAGE = re.compile(r"(\d+\.?\d*|\.\d+) *%")


def percentage(text: str) -> float | None:
    """The number before the percent sign; None for any other text."""
    return float(match[1]) if (match := _PERCENTAGE.fullmatch(text)) else None


def share(amount: float | str) -> float:
    """`0.5` or `50%`, which the schema has checked, as 0.5."""
    return (percentage(amount) or 0) / 100 if isinstance(amount, str) else amount

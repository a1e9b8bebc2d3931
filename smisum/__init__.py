"""Pick the few items that best stand for a collection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from smisum.core import __version__ as __version__
from smisum.core.errors import InputError

if TYPE_CHECKING:
    from smisum import sklearn as sklearn
    from smisum.api import (
        assign,
        batch,
        compare,
        duplicates,
        embed,
        evaluate,
        learn,
        match,
        measure,
        report,
        rerank,
        sample,
        select,
        set_function,
    )
    from smisum.api.keywords import SpecKeys
    from smisum.studies.batches import BatchEntry
    from smisum.studies.comparison import Comparison
    from smisum.studies.learned import Learned
    from smisum.tasks.assigning import Assignments
    from smisum.tasks.embedding import Embedding
    from smisum.tasks.measuring import Measures
    from smisum.tasks.results import Duplicates, Evaluation, Matching, Metrics, Result, Samples

__all__ = [
    "Assignments",
    "BatchEntry",
    "Comparison",
    "Duplicates",
    "Embedding",
    "Evaluation",
    "InputError",
    "Learned",
    "Matching",
    "Measures",
    "Metrics",
    "Result",
    "Samples",
    "SpecKeys",
    "assign",
    "batch",
    "compare",
    "duplicates",
    "embed",
    "evaluate",
    "learn",
    "match",
    "measure",
    "report",
    "rerank",
    "sample",
    "select",
    "set_function",
]


if not TYPE_CHECKING:  # A checker that saw this would pass any misspelt name.

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that `smisum --help` does not wait for NumPy.
        if name == "sklearn":
            return import_module("smisum.sklearn")
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(
            import_module("smisum.tasks.results" if name == "Metrics" else "smisum.api"), name
        )


def __dir__() -> list[str]:
    return __all__

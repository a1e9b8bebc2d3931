"""How well a summary stands for a query, or gives away a private set."""

from smisum.compute.arrays import Indices
from smisum.similarity.kernel import Kernel


def representation(kernel: Kernel, summary: Indices, items: Indices) -> float:
    """The mean, over the items, of the similarity to the closest pick."""
    return float(kernel.maxima(items, summary).mean())

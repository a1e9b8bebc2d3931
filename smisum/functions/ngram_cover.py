"""Coverage of a text's words and pairs of words."""

import numpy as np

from smisum.core.errors import InputError
from smisum.functions.base import SetFunction
from smisum.functions.concave_over_modular import ConcaveOverModular
from smisum.functions.ground import FunctionSettings, GroundSet

# Short words say little in any language, and so need no list.
_LONG_WORD = 5
_ONCE = 1e-6


class NgramCoverSettings(FunctionSettings, frozen=True, tag="ngram_cover"):
    """The words and word pairs that a text repeats most: Σ_g w_g √(picks that have g)."""

    def build(self, ground: GroundSet) -> SetFunction:
        if ground.ngrams is None:
            raise InputError(
                f"function: {self.name} needs text. Name its column in columns.text, or use "
                "concave_over_modular."
            )
        points, lengths = ground.ngrams()
        is_public = np.ones(ground.size, bool) if ground.is_barred is None else ~ground.is_barred
        holders = points[np.flatnonzero(is_public)].sum(axis=0)
        weights = np.sqrt((holders - 1).clip(_ONCE) * np.minimum(lengths, _LONG_WORD))
        return ConcaveOverModular(points, weights, np.sqrt)

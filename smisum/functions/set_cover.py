"""Weighted set cover: probabilistic set cover in which every chance is 0 or 1."""

import numpy as np

from smisum.compute.arrays import Indices, Matrix, map_entries
from smisum.functions.base import SetFunction
from smisum.functions.ground import FunctionSettings, Ground, Weights
from smisum.functions.probabilistic_set_cover import ProbabilisticSetCover


class SetCoverSettings(FunctionSettings, frozen=True, tag="set_cover"):
    """The total weight of the tags or columns in which some pick is above 0."""

    weights: Weights = None

    def build(self, ground: Ground) -> SetFunction:
        return SetCover(ground.points, ground.feature_weights(self.weights))


class SetCover(ProbabilisticSetCover):
    def chances(self, rows: Matrix) -> Matrix:
        return map_entries(rows, lambda values, _: (values > 0).astype(np.float64))

    def closed_information(self, items: Indices) -> SetFunction:
        shown, _ = self.tally(items)
        return SetCover(self.points, self.weights * (shown > 0))  # Lemma 14

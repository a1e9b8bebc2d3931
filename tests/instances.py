"""Random problems small enough to enumerate, each with its function written out plainly."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from tests import reference

FUNCTIONS = ("facility_location", "concave_over_modular", "set_cover", "log_det")


@dataclass(frozen=True)
class Instance:
    size: int
    keys: dict
    """For smisum. The query is the next two rows after the collection, and then comes `private`."""
    outside: np.ndarray
    f: object

    @property
    def query(self):
        return [self.size, self.size + 1]

    @property
    def private(self):
        return [self.size + 2]

    def column(self, name):
        return self.keys["metadata"][name]


@cache
def make(seed, size, function=None):
    random = np.random.default_rng(seed)
    function = function or FUNCTIONS[seed % len(FUNCTIONS)]
    x = random.random((size + 3, 16)) * (random.random((size + 3, 16)) < 0.3)
    x[np.arange(size + 3), random.integers(0, 16, size + 3)] += 0.1
    f = {
        "facility_location": reference.facility_location(reference.cosine(x), size),
        "concave_over_modular": reference.concave_over_modular(x, [1] * 16, math.sqrt),
        "set_cover": reference.set_cover(x, [1] * 16),
        "log_det": reference.log_det(reference.cosine(x), 1),
    }[function]
    metadata = {
        "price": random.integers(0, 10, size) / 2,
        "row": random.permutation(size) % 3,
        "shelf": random.permutation(size) % 2,
    }
    remembered = cache(f)
    keys = {"features": x[:size], "function": function, "metadata": metadata, "seed": seed}
    return Instance(size, keys, x[size:], lambda items: remembered(frozenset(items)))

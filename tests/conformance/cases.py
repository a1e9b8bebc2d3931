"""Every function that smisum can find, on every kind of data and similarity that it accepts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import get_args

import msgspec
import numpy as np
from scipy import sparse

from smisum import InputError
from smisum.data.collection import Collection
from smisum.functions.base import SetFunction
from smisum.functions.measures import (
    ComplementInformation,
    ConditionalGain,
    MutualInformation,
    Remainder,
    conditional_gain,
    mutual_information,
)
from smisum.functions.mixture import Mixture
from smisum.spec.load import load_spec
from smisum.spec.schema import Spec
from smisum.spec.terms import AnyFunction, leaves
from smisum.tasks.building import Builder
from smisum.tasks.inputs import Inputs
from smisum.tasks.job import resolve
from smisum.tasks.sets import Members

SIZE = 6
BUDGET = 3
ITEMS = np.arange(SIZE)

# A function is tried with its defaults. These fill in what it requires, by the parameter's name.
REQUIRED = {
    "column": "score",
    "rank": 4,
    "value": lambda rows: np.sqrt(abs(rows).sum(axis=0)).sum(),
    "parts": [{"function": "facility_location"}, {"function": "set_cover", "weight": 0.5}],
}
# Parameters that change a function's traits or its code path.
VARIANTS = {
    "modular": [{"column": "signed_score"}],
    "set_cover": [{"weights": [3, 0, 1, 2, 1, 1, 5, 1]}],
    "concave_over_modular": [{"concave": "log1p"}, {"concave": "power", "exponent": 0.2}],
    "custom": [{"takes": "features", "monotone": True, "submodular": True}],
    "query_concave_over_modular": [{"concave": "log1p"}],
    "graph_cut": [{"lambda": 0.5}],
    "log_det": [{"ridge": 0.1, "quality": "score"}],
    "mixture": [{"parts": ["graph_cut", {"function": "log_det", "weight": 2}]}],
}

NOTHING = np.array([], dtype=int)
# The query (None for the rest of the collection) and the conditioning set.
# Items 6 to 8 are outside the collection.
MEASURES = {
    "f": (NOTHING, NOTHING),
    "gain-inside": (NOTHING, np.array([1, 4])),
    "gain-outside": (NOTHING, np.array([8])),
    "mi-inside": (np.array([0, 3]), NOTHING),
    "mi-outside": (np.array([6, 7]), NOTHING),
    "cmi-overlapping": (np.array([0, 3, 5]), np.array([3, 4])),
    "cmi-outside": (np.array([6, 7]), np.array([8])),
    "complement": (None, NOTHING),
    "complement-given": (None, np.array([2, 8])),
}


@dataclass(frozen=True)
class Subject:
    """One measure of one function."""

    function: SetFunction
    query: np.ndarray | None
    private: np.ndarray

    @property
    def measure(self):
        """As the modes build it."""
        if self.query is None:
            return ComplementInformation(self.function, SIZE, self.private)
        return self._wrapped(conditional_gain, mutual_information)

    @property
    def general_measure(self):
        if self.query is None:
            rest = conditional_gain(
                Remainder(self.function, ITEMS), self.private[self.private < SIZE]
            )
            return Mixture([(1, conditional_gain(self.function, self.private)), (1, rest)])
        return self._wrapped(ConditionalGain, MutualInformation)

    def _wrapped(self, condition: Callable, inform: Callable):
        function = condition(self.function, self.private) if len(self.private) else self.function
        if not len(self.query):
            return function
        return inform(function, self.query, disjoint=bool((self.query >= SIZE).all()))


def _features(kind):
    random = np.random.default_rng(7)
    shape = (SIZE + 3, 8)
    features = {
        "signed": random.normal(size=shape),
        "chances": random.choice([0, 0, 0, 0.2, 0.5, 0.9, 1], shape),
        "sparse": random.choice([0.0, 0, 1], shape),
    }[kind]
    if kind == "chances":
        features[2], features[5] = 0, features[1]  # A zero vector and a duplicate.
    return sparse.csr_array(features) if kind == "sparse" else features


def _built(spec, kind):
    features = _features(kind)
    inside, outside = features[:SIZE], Collection(name="", features=features[SIZE:])
    query, strengths = Members(outside=(outside,)), {}
    if spec.similarity.name == "precomputed":
        # Nothing is outside a precomputed kernel, but strengthened copies of its items can be.
        inside, query = abs(inside) @ abs(inside).T / 4, Members(np.array([0, 2, 5]))
        strengths = {"query": 0.7}
    scores = np.array([0.5, 2, 1, 0.1, 3, 1])
    metadata = {"score": scores, "signed_score": scores - 0.8}
    collection = Collection(name=kind, features=inside, metadata=metadata)
    job = resolve(
        Spec(scale="none", similarity=spec.similarity, budget=BUDGET), Inputs(collection=collection)
    )
    view = job.view.with_sets({"query": query}, copied=["query"])
    return Builder(job, view, strengths).function(spec.function)[0]


def _parameter_sets(settings):
    name = settings.__struct_config__.tag
    required = [field.encode_name for field in msgspec.structs.fields(settings) if field.required]
    defaults = {"name": name} | {key: REQUIRED[key] for key in required}
    return [defaults | variant for variant in [{}, *VARIANTS.get(name, [])]]


@cache
def functions():
    """Built functions by case name. A function is left out on data that it refuses."""
    found = {}
    setups = [("signed", "cosine"), ("chances", "rbf"), ("sparse", "cosine")]
    for settings in get_args(AnyFunction):
        for variant, parameters in enumerate(_parameter_sets(settings)):
            kernel_based = any(
                leaf.uses_similarity
                for leaf in leaves(load_spec({"function": parameters}).function)
            )
            extra = [("chances", "cosine"), ("sparse", "rbf"), ("chances", "precomputed")]
            extra += [("signed", "dot"), ("signed", {"name": "knn", "neighbors": 3})]
            for kind, similarity in setups + (extra if kernel_based and not variant else []):
                spec = load_spec({"function": parameters, "similarity": similarity})
                try:
                    built = _built(spec, kind)
                except InputError:
                    continue
                found[f"{parameters['name']}-{variant}-{kind}-{spec.similarity.name}"] = built
    return found

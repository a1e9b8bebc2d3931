"""Every function that smisum can find, on every kind of data and similarity that it accepts."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import get_args

import msgspec
import numpy as np
from scipy import sparse

from smisum import InputError
from smisum.core.points import Subset
from smisum.data.collection import Collection
from smisum.functions.ground import FunctionSettings, GroundSet, Ngrams
from smisum.functions.mixture import Mixture
from smisum.kernels.features import DotSettings
from smisum.kernels.kernel import Similarity, SimilaritySettings
from smisum.spec.load import load_spec
from smisum.spec.schema import Spec
from smisum.spec.terms import AnyFunction, MixtureSettings, leaves
from smisum.tasks.inputs import Inputs
from smisum.tasks.job import resolve
from smisum.tasks.sets import Members
from tests.conformance.subjects import BUDGET, MEASURES, SIZE, Subject, remembered
from tests.engine import Tiles

# A function is tried with its defaults. A required parameter gets the value for its name, or else
# the first of the guesses that its type allows.
REQUIRED = {
    "value": lambda rows: np.sqrt(abs(rows).sum(axis=0)).sum(),
    "parts": [{"function": "facility_location"}, {"function": "set_cover", "weight": 0.5}],
}
GUESSES = [4, 1, 0.5, "score", True, [1] * 8, ["score"]]
# Parameters that change a function's traits or its code path.
VARIANTS = {
    "modular": [{"column": "signed_score"}],
    "set_cover": [{"weights": [3, 0, 1, 2, 1, 1, 5, 1]}],
    "concave_over_modular": [{"concave": "log1p"}, {"concave": "power", "exponent": 0.2}],
    "custom": [{"takes": "features", "monotone": True, "submodular": True}],
    "query_concave_over_modular": [{"concave": "log1p"}],
    "graph_cut": [{"lambda": 0.5}],
    "herding": [{"marginals": 0}],
    "log_det": [{"ridge": 0.1, "quality": "score"}],
    "mixture": [{"parts": ["graph_cut", {"function": "log_det", "weight": 2}]}],
}
SETUPS = [("signed", "cosine"), ("chances", "rbf"), ("sparse", "cosine")]
KERNEL_SETUPS = [("chances", "cosine"), ("sparse", "rbf"), ("chances", "precomputed")]
KERNEL_SETUPS += [("signed", "dot"), ("signed", {"name": "knn", "neighbors": 3})]
# Nothing is outside a precomputed kernel, but strengthened copies of its items can be.
COPIED, STRENGTH = np.array([0, 2, 5]), 0.7


class TinyTiles(Similarity):
    """Six items would fit one tile, and no row would ever be screened out."""

    @cached_property
    def unpruned(self):
        kernel = self.settings.build(self.points)
        device = Tiles(2, stores=self.settings.name != "cosine")
        return replace(kernel, device=device, pair_cost=1 << 15)


@dataclass(frozen=True, kw_only=True)
class Part(GroundSet):
    """Some rows of another ground set, which stay as relevant to the query as they were there."""

    whole: GroundSet
    rows: np.ndarray

    def relevance(self, user):
        return self.whole.relevance(user)[self.rows]


def build(settings, ground, whole):
    """The function on a ground set, with the defaults that it has on the whole one."""
    if isinstance(settings, MixtureSettings):
        return Mixture([(x.weight, build(x.function, ground, whole)) for x in settings.parts])
    return settings.completed(whole).build(ground)


@dataclass(frozen=True)
class Case:
    """A function's settings on some data: `size` items, and three more from outside."""

    settings: FunctionSettings
    kind: str
    similarity: SimilaritySettings
    size: int = SIZE

    @cached_property
    def features(self):
        random, shape = np.random.default_rng(7), (self.size + 3, 8)
        features = {
            "signed": random.normal(size=shape),
            "chances": random.choice([0, 0, 0, 0.2, 0.5, 0.9, 1], shape),
            "sparse": random.choice([0.0, 0, 1], shape),
        }[self.kind]
        if self.kind == "chances":
            features[2], features[5] = 0, features[1]  # A zero vector and a duplicate.
        if self.similarity.name == "precomputed":
            features = np.vstack([features[: self.size], features[COPIED]]) / 2
        return sparse.csr_array(features) if self.kind == "sparse" else features

    @cached_property
    def ground(self):
        rows = np.arange(self.size)
        if self.similarity.name != "precomputed":
            query = {"query": self._outside(self.size + np.arange(3))}
            return self._ground(rows, self.features[rows], self.similarity, query)
        kernel = self.features[rows] @ self.features[rows].T
        return self._ground(rows, kernel, self.similarity, {"query": Members(COPIED)})

    @cached_property
    def function(self):
        return build(self.settings, self.ground, self.ground)

    @cached_property
    def value(self):
        return remembered(self.function)

    def subject(self, measure):
        # Which neighbours knn keeps depends on the rows, as a sum over them does.
        sums = any(leaf.sums_over_items for leaf in leaves(self.settings))
        on_rows = self.on_rows if sums or self.similarity.name == "knn" else None
        sets = (
            x if x is None else np.where(x < SIZE, x, x + self.size - SIZE)
            for x in MEASURES[measure]
        )
        return Subject(self.function, *sets, size=self.size, value=self.value, on_rows=on_rows)

    def on_rows(self, subset: Subset):
        """The function built afresh on these rows alone. The case's outside items come last."""
        rows, outside = subset.rows, subset.items[subset.size :]
        sets = {"given": self._outside(outside[:-3]), "query": self._outside(outside[-3:])}
        similarity = self.ground.similarity.settings
        changes = {"item_weights": subset.weights, "whole": self.ground, "rows": rows}
        if similarity.name == "precomputed":  # Its rows are the features too, with every column.
            similarity = DotSettings()
            changes["points"] = self.ground.points.restricted(subset)
        ground = self._ground(rows, self.features[rows], similarity, sets)
        return build(self.settings, Part(**vars(ground) | changes), self.ground)

    def _outside(self, items):
        return Members(outside=(Collection(name="", features=self.features[items]),))

    def _ground(self, rows, features, similarity, sets):
        scores = np.resize([0.5, 2, 1, 0.1, 3, 1], self.size)[rows]
        metadata = {"score": scores, "signed_score": scores - 0.8}
        inputs = Inputs(collection=Collection(name=self.kind, features=features, metadata=metadata))
        job = resolve(Spec(scale="none", similarity=similarity, budget=BUDGET), inputs)
        view = job.view.with_sets(sets, copied=["query"])
        strengths = {"query": STRENGTH} if self.similarity.name == "precomputed" else {}
        ground = replace(job.builder, view=view, strengths=strengths).ground_set(metadata)
        tiny = TinyTiles(ground.similarity.settings, ground.similarity.points)
        ngrams = partial(Ngrams, ground.points, np.arange(1, ground.points.width + 1))
        return replace(ground, similarity=tiny, ngrams=ngrams if self.kind == "sparse" else None)


def check_settings(case):
    """Its settings say truly whether it uses the similarity, and whether item weights count."""
    ground, items = replace(case.ground, similarity=replace(case.ground.similarity)), np.arange(3)
    plain = build(case.settings, ground, case.ground).value(items)
    uses_kernel = "unpruned" in vars(ground.similarity)
    assert uses_kernel == any(x.uses_similarity for x in leaves(case.settings)), "uses_similarity"
    weighted = replace(ground, item_weights=np.linspace(1.5, 3, case.size))
    is_weighted = not np.isclose(build(case.settings, weighted, case.ground).value(items), plain)
    assert is_weighted == any(x.sums_over_items for x in leaves(case.settings)), (
        "sums_over_items must be set exactly when the sum is weighted by kernel.weights"
    )


def _required(field):
    if field.encode_name in REQUIRED:
        return REQUIRED[field.encode_name]
    for guess in [*GUESSES, *get_args(field.type)]:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(guess, field.type)
    raise TypeError(f"No value is known for {field.encode_name}. Give it a default.")


def _parameter_sets(settings):
    name, fields = settings.__struct_config__.tag, msgspec.structs.fields(settings)
    defaults = {"name": name} | {x.encode_name: _required(x) for x in fields if x.required}
    return [defaults | variant for variant in [{}, *VARIANTS.get(name, [])]]


@cache
def cases():
    """By name. A function is left out on data that it refuses."""
    found = {}
    for settings in get_args(AnyFunction):
        for variant, parameters in enumerate(_parameter_sets(settings)):
            function = load_spec({"function": parameters}).function
            uses_kernel = any(leaf.uses_similarity for leaf in leaves(function))
            for kind, similarity in SETUPS + (KERNEL_SETUPS if uses_kernel and not variant else []):
                case = Case(function, kind, load_spec({"similarity": similarity}).similarity)
                with suppress(InputError):
                    assert case.function
                    found[f"{function.name}-{variant}-{kind}-{case.similarity.name}"] = case
    return found

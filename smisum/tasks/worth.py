"""What makes an item worth picking: its predictors, and the linear model that `learn` fits."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from scipy import sparse

from smisum.core.arrays import Array, Floats, Matrix, Randomness, scale_rows, squared_norms
from smisum.core.errors import InputError
from smisum.data.source import Source
from smisum.tasks.view import FEWEST_COLUMNS_FOR_ANGLES, View

MODEL_FORMAT = 1

_LEAST, _MOST = 0.1, 10.0
_BESIDE_A_QUERY = 0.5, 2.0
_LANDMARKS, _TERM_WIDTH = 256, 0.25


class Predictors(NamedTuple):
    """Named numbers about each item, which mean the same in any collection of its kind."""

    names: Sequence[str]
    rows: Matrix


class WorthModel(msgspec.Struct, kw_only=True):
    """The file beside a learned spec. An item's worth is 1 on average."""

    format: int = MODEL_FORMAT
    kind: str
    power: Annotated[float, msgspec.Meta(ge=0, le=16)]
    """An item's gain counts by its worth to this power."""
    had_query: bool = False
    intercept: float = 1.0
    weights: dict[str, float] = {}

    @classmethod
    def read(cls, source: Source) -> WorthModel:
        if (source.path and source.path.suffix in (".yaml", ".yml")) or hasattr(
            source.data, "spec"
        ):
            raise InputError("learned: this is the whole learned spec. Give it as the spec, or -c.")
        plain = source.parse_json(source.read_text()) if source.data is None else source.data
        try:
            if msgspec.convert(plain, _Versioned).format > MODEL_FORMAT:
                raise InputError(f"{source.name}: a later smisum wrote this file. Upgrade smisum.")
            return msgspec.convert(plain, cls)
        except msgspec.ValidationError as error:
            raise InputError(
                f"{source.name}: `smisum learn` did not write this ({error})."
            ) from None

    def worths(self, predictors: Predictors) -> Floats:
        weights = np.array([self.weights.get(name, 0.0) for name in predictors.names])
        return np.asarray(self.intercept + predictors.rows @ weights)

    def bonuses(self, view: View, *, has_query: bool) -> Floats | None:
        """The factors by which the items' gains count. It refuses a view of another kind."""
        if (kind := kind_of(view)) != self.kind:
            raise InputError(
                f"learned: it was learned on {self.kind}, and {view.collection.name} holds {kind}. "
                "Learn on this kind, or remove the key."
            )
        if not self.power:
            return None
        predictors = predictors_of(view)
        if kind == "tags" and not any(
            x in self.weights for x in predictors.names if x[:4] == "tag "
        ):
            raise InputError(
                f"learned: it knows none of the tags of {view.collection.name}. Learn on these "
                "tags, or remove the key."
            )
        worths = self.worths(predictors)
        if has_query and not self.had_query:  # What was learned without one must not outweigh it.
            return as_bonuses(worths.clip(*_BESIDE_A_QUERY), min(self.power, 1))
        return as_bonuses(worths, self.power)


class _Versioned(msgspec.Struct):
    format: int


def as_bonuses(worths: Floats, power: float) -> Floats:
    worths = worths.clip(_LEAST, _MOST)
    return np.asarray((worths / worths.min()) ** power)


def kind_of(view: View) -> str:
    """What a view's items are, in words. Only those of one kind have the same predictors."""
    collection = view.collection
    made = collection.provenance and f" under {collection.provenance}"
    if collection.passages is not None:
        return f"text{made or ''}"
    if collection.features_are_tags or view.is_precomputed:
        return "a matrix of pairs" if view.is_precomputed else "tags"
    if collection.kind == "records" and collection.has_header:
        names = sorted(map(str.casefold, collection.feature_names or ()))
        return f"records of {', '.join(names)}"
    return f"{collection.features.shape[1]:,} features{made or ''}"


def predictors_of(view: View) -> Predictors:
    parts = [*_general(view), *_of_features(view)]
    if (passages := view.collection.passages) is not None:
        from smisum.data.text.words import style_and_terms

        parts += map(Predictors._make, style_and_terms(passages.texts))
    rows = sparse.hstack([sparse.csr_array(part.rows, dtype=np.float32) for part in parts], "csr")
    return Predictors([name for part in parts for name in part.names], rows)


def _general(view: View) -> Iterator[Predictors]:
    everything = np.arange(len(view.collection))
    landmarks = Randomness(0).sample(everything, _LANDMARKS)
    kernel = view.similarity.unpruned
    totals = kernel.totals(everything, landmarks)
    totals[landmarks] -= kernel.diagonal(landmarks)  # Being a landmark must not count.
    yield _ranked("typicality", totals)
    yield _ranked("position", everything)


def _of_features(view: View) -> Iterator[Predictors]:
    collection = view.collection
    features = collection.features
    names = collection.feature_names if collection.has_header else None
    if view.is_precomputed or (collection.passages and collection.provenance is None):
        return
    if collection.features_are_tags:
        yield Predictors([f"tag {name}" for name in names or ()], _TERM_WIDTH * features)
        yield _ranked("tags", np.asarray(features.sum(axis=1)))
    elif collection.kind == "records" or features.shape[1] < FEWEST_COLUMNS_FOR_ANGLES:
        for at, values in enumerate(collection.categories or [None] * features.shape[1]):
            name = f"column {names[at].casefold() if names else at}"
            cells = sparse.csr_array(features[:, [at]]).toarray()[:, 0].astype(float)
            yield _ranked(name, cells) if values is None else _indicators(name, cells, values)
    else:
        rows = view.points[slice(0, len(collection))]
        rows = scale_rows(rows, 1 / np.sqrt(squared_norms(rows)).clip(1e-30))
        yield Predictors([f"feature {at}" for at in range(rows.shape[1])], rows)


def _ranked(name: str, values: Array) -> Predictors:
    """A number by its rank in the collection, and whether it is extreme there."""
    known = np.sort(values[~np.isnan(values)])
    ranks = (known.searchsorted(values) + known.searchsorted(values, "right")) / max(1, len(known))
    ranks = np.where(np.isnan(values), 0, ranks - 1)
    return Predictors(
        [name, f"{name} squared", f"{name} cubed"], 2 * _TERM_WIDTH * ranks[:, None] ** [1, 2, 3]
    )


def _indicators(name: str, codes: Floats, values: Sequence[str]) -> Predictors:
    rows = np.flatnonzero(codes < len(values))
    cells = np.full(len(rows), 2 * _TERM_WIDTH), (rows, codes[rows].astype(int))
    return Predictors(
        [f"{name} is {x}" for x in values], sparse.csr_array(cells, (len(codes), len(values)))
    )

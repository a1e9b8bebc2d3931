"""Kernel herding (Chen, Welling and Smola, 2010): a sample with the collection's distribution."""

from typing import TYPE_CHECKING, Annotated, NamedTuple, Self

import numpy as np
from msgspec import Meta

from smisum.core.arrays import Array, Floats, Indices, as_indices
from smisum.core.errors import InputError
from smisum.core.points import Subset
from smisum.core.settings import Count
from smisum.core.tiles import map_rows
from smisum.functions.base import SetFunction, State, Traits
from smisum.functions.ground import FunctionSettings, GroundSet
from smisum.functions.mixture import Mixture

if TYPE_CHECKING:
    from smisum.kernels.mean_maps import MeanMap

_TABLE_MARGINALS = 0.9
_FEWEST_ROWS, _ROWS_PER_PICK = 30_000, 16
_MOST_KEPT_CELLS = 1 << 25
_CELLS_PER_ITEM = 256


class HerdingSettings(FunctionSettings, frozen=True, tag="herding"):
    """A sample with the collection's distribution: |A| − ‖Σ_a (φ_a − μ)‖² / E‖φ − μ‖²."""

    uses_similarity = True
    sums_over_items = True
    modes = ("generic", "cgmax", "partition")

    marginals: Annotated[float, Meta(ge=0, le=1)] | None = None
    target_rows: Count | None = None

    @property
    def depends_on_budget(self) -> bool:
        return self.target_rows is None

    def completed(self, ground: GroundSet) -> Self:
        default = _TABLE_MARGINALS if ground.records is not None else 0.0
        return self.replace(
            marginals=default if self.marginals is None else self.marginals,
            target_rows=self.target_rows or max(_FEWEST_ROWS, _ROWS_PER_PICK * ground.typical_size),
        )

    def build(self, ground: GroundSet) -> SetFunction:
        from smisum.kernels.mean_maps import Histograms, Landmarks

        settings = self.completed(ground)
        share, weights = settings.marginals or 0, ground.public_weights(self.name)
        parts: list[tuple[float, SetFunction]] = []
        if share:
            if ground.records is None:
                raise InputError(
                    f"function.marginals: {ground.features[0].name} is not a table of records, "
                    "so it has no columns to match. Remove the key."
                )
            parts.append((share, Herding(Histograms(*ground.records, weights))))
        if share < 1:
            kernel = ground.kernel(self.name, pruned=False).weighted(weights)
            parts.append((1 - share, Herding(Landmarks(kernel, settings.target_rows or 0))))
        return Mixture(parts) if len(parts) > 1 else parts[0][1]


class _Coded(NamedTuple):
    items: Indices
    codes: Array
    squares: Floats


class Herding(SetFunction):
    """The function |A| − ‖Σ_a (φ_a − μ)‖², which is about 0 for a small random sample."""

    traits = Traits(
        monotone=False,
        submodular=False,
        fills_budget=True,
        pairwise=True,
        holds_private=True,
        samples_candidates=True,
    )

    def __init__(self, features: MeanMap) -> None:
        self.features = features
        self._kept = self._coded(as_indices())

    def value(self, items: Indices) -> float:
        return len(items) - float(self.terms_of(items, self.total(items))[1].sum())

    def start(self) -> State:
        return _HerdState(self)

    def restricted(self, subset: Subset) -> SetFunction:
        return Herding(self.features.restricted(subset))

    def total(self, items: Indices) -> Floats:
        """Σ (φ − μ) over the items."""
        if (at := self._places(items)) is not None:
            return self.features.total(self._kept.codes[at])

        def part(span: slice) -> Floats:
            return self.features.total(self.features.codes(items[span]))[None]

        return np.asarray(map_rows(part, len(items), _CELLS_PER_ITEM).sum(axis=0))

    def terms_of(self, items: Indices, total: Floats) -> tuple[Floats, Floats]:
        """Each item's ‖φ − μ‖², and its (φ − μ) · total.

        A search asks about nearly the same candidates at every step, so their codes are kept.
        """
        features = self.features
        if (at := self._places(items)) is not None:
            kept = self._kept
            if 4 * len(items) > len(kept.items):
                return kept.squares[at], features.products(kept.codes, total)[at]
            return kept.squares[at], features.products(kept.codes[at], total)
        fits = len(items) * features.width <= _MOST_KEPT_CELLS
        if fits and 4 * len(items) > len(self._kept.items):
            self._kept = self._coded(np.sort(items))
            return self.terms_of(items, total)
        return self._unkept(items, total)

    def _unkept(self, items: Indices, total: Floats) -> tuple[Floats, Floats]:
        def part(span: slice) -> Floats:
            codes = self.features.codes(items[span])
            return np.column_stack(
                [self.features.squares(codes), self.features.products(codes, total)]
            )

        terms = map_rows(part, len(items), _CELLS_PER_ITEM)
        return terms[:, 0], terms[:, 1]

    def _places(self, items: Indices) -> Indices | None:
        """Where the items stand among those that are kept, if they all do."""
        kept = self._kept.items
        at = kept.searchsorted(items)
        return at if at.max(initial=-1) < len(kept) and (kept[at] == items).all() else None

    def _coded(self, items: Indices) -> _Coded:
        codes = map_rows(lambda span: self.features.codes(items[span]), len(items), _CELLS_PER_ITEM)
        return _Coded(items, codes, self.features.squares(codes))


class _HerdState(State):
    """The members' Σ (φ − μ)."""

    def __init__(self, function: Herding) -> None:
        self._function = function
        super().__init__()

    def _clear(self) -> None:
        self._total = self._function.total(as_indices())

    def gains(self, items: Indices) -> Floats:
        squares, products = self._function.terms_of(items, self._total)
        return 1 - squares - 2 * products

    def losses(self, items: Indices) -> Floats:
        squares, products = self._function.terms_of(items, self._total)
        return 1 + squares - 2 * products

    def _absorb(self, items: Indices) -> None:
        self._total = self._total + self._function.total(items)

    def _release(self, item: int) -> None:
        self._total = self._total - self._function.total(as_indices([item]))

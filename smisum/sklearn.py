"""smisum as a scikit-learn estimator. It needs the `sklearn` extra."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from smisum.api.keywords import Keys, Number, SetLike, SpecSource, as_overrides, raw_spec
from smisum.core.arrays import Array, Indices, as_indices, positions_in
from smisum.core.device import computing_on
from smisum.core.errors import InputError
from smisum.data.columns import Roles
from smisum.data.outside import read_outside
from smisum.data.source import Source
from smisum.spec.load import load_spec
from smisum.spec.schema import Spec
from smisum.tasks.assigning import assign, closest
from smisum.tasks.job import open_job
from smisum.tasks.selecting import require_runnable, run_selection
from smisum.tasks.sets import Members

try:
    from sklearn.base import BaseEstimator
    from sklearn.utils import _safe_indexing, check_consistent_length, check_random_state, indexable
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "smisum.sklearn needs scikit-learn 1.6 or later. Install smisum's `sklearn` extra."
    ) from error

_WEIGHT_IS_NO_REPEAT = "A row of weight 0 can be picked, and a row of weight 2 only once."
EXPECTED_FAILED_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": _WEIGHT_IS_NO_REPEAT,
    "check_sample_weight_equivalence_on_sparse_data": _WEIGHT_IS_NO_REPEAT,
}
"""The estimator checks that `Selector` does not pass, as `check_estimator` takes them."""

_DEFAULT_BUDGET = 10
_CLASS, _WEIGHT = "(y)", "(sample_weight)"


class Selector(BaseEstimator):  # type: ignore[misc]
    """An estimator that picks the rows which best stand for the training set.

    Args:
        budget: A number of rows, or a share. It is 10 unless `k` or `spec` sets another.
        per_class: Whether `y` holds classes, which then share the budget by their sizes. "auto"
            takes discrete values for classes if there are no more of them than picks.
        random_state: It gives the spec's `seed`.
        spec: A spec for the other arguments to override, which are keywords of `smisum.select`.

    Attributes:
        indices_: The picked rows, in the order picked.
        weights_: For each pick, the number of rows that it stands for, or their `sample_weight`.
        result_: The whole `smisum.Result`.
    """

    def __init__(
        self,
        budget: Number | str | None = None,
        *,
        k: Number | str | None = None,
        function: Any = None,
        similarity: str | Keys | None = None,
        scale: str | None = None,
        optimizer: str | Keys | None = None,
        query: SetLike | None = None,
        private: SetLike | None = None,
        diversity: Number | str | Keys | None = None,
        per_class: bool | Literal["auto"] = "auto",
        random_state: int | np.random.RandomState | None = None,
        spec: SpecSource | None = None,
    ) -> None:
        self.budget = budget
        self.k = k
        self.function = function
        self.similarity = similarity
        self.scale = scale
        self.optimizer = optimizer
        self.query = query
        self.private = private
        self.diversity = diversity
        self.per_class = per_class
        self.random_state = random_state
        self.spec = spec

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:  # noqa: N803
        """Pick rows of X. `sample_weight` is how much it matters that each is represented."""
        features = self._validated(X, reset=True)
        spec = self._with_columns(self._spec_for(features), features, y, sample_weight)
        require_runnable(spec)
        with open_job(spec) as job:
            self.result_ = run_selection(job)
            self.indices_ = as_indices(self.result_.indices)
            self.weights_ = assign(job, self.indices_).weights
        # Without its sets, the view holds no kernel, and without its source, no second table.
        collection = replace(job.collection, source=None, tables=())
        self._view = replace(job.view, sets={}, collection=collection)
        return self

    def predict(self, X: Any) -> Indices:  # noqa: N803
        """For each row, the position in `indices_` of the most similar pick, of any class."""
        check_is_fitted(self)
        source = Source("X", data=self._validated(X, reset=False))
        with computing_on("cpu"):
            items = read_outside(source, self._view.collection, Roles())
            view = self._view.with_sets({"X": Members(outside=(items,))})
            picks, _ = closest(view.similarity.unpruned.signed(), view.space["X"], self.indices_).T
        return positions_in(self.indices_, as_indices(picks))

    def fit_resample(
        self,
        X: Any,  # noqa: N803
        y: Any = None,
        sample_weight: Any = None,
    ) -> tuple[Any, Any]:
        """Fit, and return the picked rows of X and of y, as imbalanced-learn's samplers do."""
        picks = self.fit(X, y, sample_weight).indices_
        rows, targets = (x if x is None else _safe_indexing(x, picks) for x in indexable(X, y))
        return rows, targets

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _validated(self, features: Any, *, reset: bool) -> Any:
        """An array as scikit-learn checks it. A table is left for smisum to read."""
        is_table = hasattr(features, "columns")
        return validate_data(
            self, features, reset=reset, skip_check_array=is_table, accept_sparse="csr"
        )

    def _spec_for(self, features: Any) -> Spec:
        keys = self.get_params(deep=False)
        del keys["per_class"]
        raw, seed = raw_spec(keys.pop("spec")), keys.pop("random_state")
        if not (seed is None or isinstance(seed, Integral)):
            seed = check_random_state(seed).randint(2**31 - 1)
        spec = load_spec(raw, as_overrides(features, keys | {"seed": seed}))
        has_size = spec.budget or spec.until or spec.cost or spec.groups or spec.partition
        return spec if has_size else spec.replace(budget=_DEFAULT_BUDGET)

    def _with_columns(self, spec: Spec, features: Any, y: Any, sample_weight: Any) -> Spec:
        """The spec with the classes and the weights as its metadata."""
        check_consistent_length(features, y)
        columns = {}
        if (classes := self._classes(y, spec.budget_for(features.shape[0]))) is not None:
            columns[_CLASS], spec = classes, spec.replace(per=_CLASS)
        if sample_weight is not None:
            columns[_WEIGHT] = _check_sample_weight(sample_weight, features)
            spec = spec.replace(item_weight=_WEIGHT)
        if columns and spec.metadata is not None:
            raise InputError("metadata: y and sample_weight take its place. Put its columns in X.")
        table = Source("metadata", data=pd.DataFrame(columns))
        return spec.replace(metadata=table) if columns else spec

    def _classes(self, y: Any, budget: int | None) -> Array | None:
        """A number for each row's class, if the picks are to go class by class."""
        if self.per_class not in (True, False, "auto"):
            raise InputError(f"per_class: it is {self.per_class!r}. Use True, False or 'auto'.")
        if not self.per_class or (y is None and self.per_class == "auto"):
            return None
        targets = np.asarray(y)
        if targets.shape in ((targets.size,), (targets.size, 1)):
            codes, classes = pd.factorize(targets.ravel(), use_na_sentinel=False)
            are_few = len(classes) <= (budget or len(codes) // 2)
            is_continuous = targets.dtype.kind == "f" and bool((targets % 1 > 0).any())
            return codes if self.per_class != "auto" or (are_few and not is_continuous) else None
        if self.per_class != "auto":
            raise InputError("per_class: it needs y, with one class for each row.")
        return None

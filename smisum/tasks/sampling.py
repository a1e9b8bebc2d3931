"""The task of `sample`: drawing from a DPP."""

from copy import deepcopy

import numpy as np

from smisum.core.arrays import Floats, Indices, Randomness, without
from smisum.core.errors import InputError, counted
from smisum.core.tiles import Progress, no_progress
from smisum.functions.log_det import LogDetSettings
from smisum.solvers.dpp.factor import Factor, decompose, factorize
from smisum.solvers.dpp.process import Components, Process
from smisum.spec.schema import Spec
from smisum.tasks.job import Job
from smisum.tasks.results import Samples

MOST_DRAWN_ITEMS = 50_000_000
# How far an eigenvalue of a marginal kernel may stray from 1 and still be 1.
_NEAR_ONE = 1e-4


def sampling_spec(spec: Spec) -> Spec:
    """The spec checked for `sample`, with the DPP's defaults filled in."""
    spec.check_command("sample")
    return spec.replace(
        function=_settings(spec),
        quality=None,
        samples=spec.samples or 1,
        kernel=spec.kernel or "likelihood",
        mode=spec.resolved_mode,  # With the mode named, no default strength is sought.
    )


def run_sampling(job: Job, progress: Progress = no_progress) -> Samples:
    """Draw for the job of a `sampling_spec`."""
    job.require_feasible()
    collection, count = job.collection, job.spec.samples or 1
    included = job.inputs.members("include").inside
    free = without(job.pickable, included)
    process = _process(job, _conditioned(job, _settings(job.spec), included), len(included))
    if count * (process.expected_size + len(included) + 1) > MOST_DRAWN_ITEMS:
        raise InputError(
            f"samples: {count:,} draws would hold over {MOST_DRAWN_ITEMS:,} items. Draw fewer."
        )
    draws, log_probabilities = process.draw(count, Randomness(job.spec.seed), progress)
    marginals = np.zeros(len(collection))
    marginals[included], marginals[free] = 1, process.marginals()
    held = included.tolist()
    samples = [sorted(held + free[draw].tolist()) for draw in draws]
    ids, recorded = collection.ids, job.recorded_spec()
    del recorded["mode"], recorded["optimizer"], recorded["certify"]
    return Samples(
        samples=samples,
        ids=None if ids is None else [[ids[item] for item in sample] for sample in samples],
        log_probabilities=log_probabilities.tolist(),
        marginals=job.privacy.public_marginals(marginals),
        expected_size=process.expected_size + len(included),
        notes=job.notes,
        spec=recorded,
    )


def _settings(spec: Spec) -> LogDetSettings:
    """The DPP's ridge and quality. A spec for DPP MAP serves here too."""
    settings = spec.function or LogDetSettings()
    if not isinstance(settings, LogDetSettings):
        raise InputError(f"function: a DPP has no use for {settings.name}. Remove the key.")
    quality = spec.quality if spec.quality_column else None
    if quality and settings.quality:
        raise InputError("quality: function.quality is given too. Keep one.")
    if quality and (quality.weight is not None or quality.column.startswith("-")):
        raise InputError("quality: a draw multiplies its kernel by the column. Give only its name.")
    column = quality.column if quality else settings.quality
    settings = LogDetSettings(ridge=settings.ridge or 0.0, quality=column)
    if spec.kernel == "marginal" and (settings.quality or settings.ridge):
        key = "quality" if settings.quality else "function.ridge"
        raise InputError(f"{key}: it changes L, and a marginal kernel is K. Remove the key.")
    if spec.private is not None and spec.private.strength not in (None, 1):
        raise InputError("private.strength: a draw would ignore it. Remove the key.")
    return settings


def _conditioned(job: Job, settings: LogDetSettings, included: Indices) -> Factor:
    """The factor of the items that may or may not be drawn."""
    ground, pickable = job.builder.ground_set(settings.metadata_columns()), job.pickable
    is_marginal = job.spec.kernel == "marginal"
    # Under L, leaving an item out is the same as conditioning on its absence. Under K it is not.
    items = np.arange(ground.size) if is_marginal else pickable
    qualities = np.ones(len(items))
    if settings.quality is not None:
        qualities = ground.column(settings.quality, outside=1)[items]
    ridge = None
    if settings.ridge:
        qualities = np.maximum(abs(qualities), 1e-100)
        ridge = settings.ridge / qualities**2
    kernel = ground.semidefinite_kernel("a DPP")
    factor = factorize(kernel, items, _precision(job), ridge).weighted(qualities)
    if is_marginal and len(pickable) - len(included) < len(items):
        # Conditioning can hide an eigenvalue above 1.
        _log_odds(np.exp(decompose(deepcopy(factor)).log_values), _precision(job))
    allowed = factor.given_absent(without(items, pickable)) if is_marginal else factor
    if allowed is None:
        raise InputError(
            "exclude, private: under this marginal kernel, every draw holds one of those items. "
            "Leave out fewer."
        )
    if (rest := allowed.given_present(np.searchsorted(pickable, included))) is None:
        raise InputError(
            "include: no draw holds all of these items, because their determinant is 0, as it is "
            "with repeated items or more items than the kernel's rank. Include fewer."
        )
    return rest


def _process(job: Job, factor: Factor, included: int) -> Process:
    log_odds, vectors = decompose(factor)
    if job.spec.kernel == "marginal":
        log_odds = _log_odds(np.exp(log_odds), _precision(job))
    if job.budget is None:
        return Process(vectors, Components(log_odds))
    fewest, rank = included + np.count_nonzero(np.isinf(log_odds)), included + len(log_odds)
    if job.budget > rank:
        raise InputError(
            f"budget: {job.budget:,} is above the kernel's rank, which is {rank:,} over the items "
            f"that can be drawn. Use {rank:,} or fewer."
        )
    if job.budget < fewest:
        raise InputError(
            f"budget: this marginal kernel has eigenvalues of 1, so every draw holds at least "
            f"{counted(int(fewest), 'item')}. Raise the budget, or remove it."
        )
    return Process(vectors, Components(log_odds, job.budget - included))


def _log_odds(eigenvalues: Floats, precision: float) -> Floats:
    if (excess := eigenvalues.max(initial=1) - 1) > max(_NEAR_ONE, 4 * precision):
        raise InputError(
            f"kernel: a marginal kernel's eigenvalues are at most 1, and this has {1 + excess:.6g}."
            " Use kernel: likelihood. For features whose products are K, use similarity: dot."
        )
    rounding = max(1e-10, 2 * precision, 10 * excess)
    chances, log_odds = eigenvalues[eigenvalues < 1 - rounding], np.full(len(eigenvalues), np.inf)
    log_odds[eigenvalues < 1 - rounding] = np.log(chances) - np.log1p(-chances)
    return log_odds


def _precision(job: Job) -> float:
    stored = job.collection.features.dtype
    return float(np.finfo(stored if stored.kind == "f" and stored.itemsize < 8 else float).eps)

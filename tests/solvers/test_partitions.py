"""Partitions recover clusters, level their blocks and keep to their constraints."""

import numpy as np
import pytest

import smisum
from smisum import InputError
from smisum.solvers.partitions.starts import split_greedily
from smisum.solvers.partitions.units import Units
from tests import instances, reference
from tests.engine import function_of


def labels_of(result):
    labels = np.full(sum(map(len, result.blocks)), -1)
    for number, block in enumerate(result.blocks):
        labels[block] = number
    assert labels.min() == 0
    return labels


@pytest.mark.parametrize("sizes", [(15, 20, 30, 45), (80, 110, 160, 250)])
@pytest.mark.parametrize("width", [2, 10, 64])
def test_cluster_recovers_gaussians_of_unequal_size(random, sizes, width):
    truth = random.permutation(np.repeat(range(4), sizes))
    corners = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) @ np.eye(2, width)
    points = corners[truth] * (6 + width**0.5) + random.normal(size=(len(truth), width))
    result = smisum.select(points, partition={"blocks": 4, "objective": "cluster"})
    assert sorted(result.blocks) == sorted(np.flatnonzero(truth == c).tolist() for c in range(4))


def test_cluster_follows_shapes_and_does_not_peel_off_an_outlier(random):
    angles = np.linspace(0, 2 * np.pi, 150, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.vstack([ring, 3 * ring, [[3.9, 0]]]) + random.normal(size=(301, 2)) / 50
    result = smisum.select(points, partition={"blocks": 2, "objective": "cluster"})
    assert result.blocks == [list(range(150)), list(range(150, 301))]


@pytest.mark.parametrize("seed", range(8))
def test_two_unconstrained_clusters_are_exact(seed):
    instance = instances.make(seed, 9)
    cut = reference.complement(instance.f, 9)
    least = pytest.approx(min(map(cut, reference.subsets(range(8))[1:])), abs=1e-9)
    result = smisum.select(
        **instance.keys, partition={"blocks": 2, "objective": "cluster", "min_size": 1}
    )
    assert (result.value, result.guarantee.ratio) == (least, 1)
    # On so few items local search would find it too, but the guarantee rests on this start.
    units = Units(unit_of=np.arange(9), stratum_of=np.zeros(9, int), shares=np.ones(2), min_size=1)
    side = np.flatnonzero(split_greedily(function_of(**instance.keys), units))
    assert (0 < len(side) < 9, cut(side)) == (True, least)


def test_robust_blocks_are_even_and_beat_a_random_split(random):
    points = random.normal(size=(403, 16))
    f = reference.facility_location(reference.cosine(points), 403)
    result = smisum.select(points, partition=5)
    assert sorted(map(len, result.blocks)) == [80, 80, 81, 81, 81]
    assert result.metrics.block_values == pytest.approx([f(block) for block in result.blocks])
    assert result.value == min(result.metrics.block_values)
    assert result.value > 1.02 * min(f(range(start, 403, 5)) for start in range(5))
    assert smisum.evaluate(points, selection=result, partition=5).value == pytest.approx(
        result.value
    )
    assert smisum.select(points, spec=result.spec) == result


def test_robust_levels_plain_scores(random):
    scores = random.lognormal(size=300)
    keys = {"metadata": {"w": scores}, "function": {"name": "modular", "column": "w"}}
    assert smisum.select(np.ones((300, 1)), partition=6, **keys).value > 0.999 * scores.sum() / 6


def test_near_duplicates_are_spread_unless_they_are_kept_together(random):
    burst = np.repeat(range(80), 4)
    points = random.normal(size=(80, 16))[burst] + random.normal(size=(320, 16)) / 1000
    spread = labels_of(smisum.select(points, partition=4)).reshape(80, 4)
    assert (np.sort(spread, axis=1) == range(4)).all()
    kept = smisum.select(
        points, metadata={"burst": burst}, partition={"blocks": 4, "together": "burst"}
    )
    assert (np.ptp(labels_of(kept).reshape(80, 4), axis=1) == 0).all()
    assert [len(block) for block in kept.blocks] == [80] * 4


@pytest.mark.parametrize("objective", ["robust", "welfare", "mutual_information"])
@pytest.mark.parametrize("size", [31, 250])
def test_stratify_gives_every_block_its_share(random, objective, size):
    label = random.choice(3, size, p=[0.6, 0.3, 0.1])
    partition = {"blocks": 4, "objective": objective, "stratify": "label"}
    result = smisum.select(
        random.normal(size=(size, 3)), metadata={"label": label}, partition=partition
    )
    counts = np.array([np.bincount(label[block], minlength=3) for block in result.blocks])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


def test_together_swaps_its_way_to_even_blocks():
    keys = {"metadata": {"b": [0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4]}}
    for extra in {}, {"min_size": 6}:
        partition = {"blocks": 2, "together": "b"} | extra
        result = smisum.select(np.arange(24.0).reshape(12, 2), partition=partition, **keys)
        assert result.blocks == [list(range(6)), list(range(6, 12))]


def test_together_and_stratify_make_folds(random):
    patient = random.integers(0, 90, 400)
    label = (patient + (random.random(400) < 0.1)) % 2
    partition = {"blocks": 5, "stratify": "label", "together": "patient"}
    result = smisum.select(
        random.normal(size=(400, 3)),
        metadata={"label": label, "patient": patient},
        partition=partition,
    )
    assert len(set(zip(patient, labels_of(result), strict=True))) == len(set(patient))
    assert np.ptp([np.bincount(label[block]) for block in result.blocks], axis=0).max() <= 3


@pytest.mark.parametrize("size", [12, 400])
def test_welfare_gives_each_item_to_the_function_that_values_it_most(random, size):
    scores = random.random((size, 2)) * [1, 2]
    functions = [{"name": "modular", "column": column} for column in "ab"]
    partition = {"blocks": 2, "objective": "welfare", "functions": functions}
    result = smisum.select(
        np.ones((size, 1)), metadata={"a": scores[:, 0], "b": scores[:, 1]}, partition=partition
    )
    assert labels_of(result).tolist() == scores.argmax(axis=1).tolist()
    assert result.value == pytest.approx(scores.max(axis=1).sum())


@pytest.mark.parametrize(
    ("function", "partition", "message"),
    [
        ("graph_cut", {"blocks": 3, "objective": "mutual_information"}, "zero for every partition"),
        (
            {"name": "modular", "column": "w"},
            {"blocks": 2, "objective": "cluster"},
            "zero for every",
        ),
        ("log_det", {"blocks": 7}, "6 items cannot fill 7 blocks"),
        ("log_det", {"blocks": 3, "together": "w"}, "2 w values cannot fill"),
        ("log_det", {"blocks": 2, "min_size": 4}, "Lower it to 3"),
        ("log_det", {"blocks": 2, "min_size": 2, "together": "w"}, "keep those rows together"),
    ],
)
def test_impossible_partitions_are_explained(random, function, partition, message):
    with pytest.raises(InputError, match=message):
        smisum.select(
            random.random((6, 3)),
            metadata={"w": [1, 1, 1, 1, 1, 2]},
            function=function,
            partition=partition,
        )

"""Matched pairs are alike within, and varied across."""

import numpy as np
import pytest

import smisum
from tests import reference


@pytest.mark.parametrize("similarity", ["cosine", "rbf"])
@pytest.mark.parametrize("keys", [{}, {"optimizer": "softmax"}, {"match": {"neighbors": 2}}])
def test_pairs_share_a_topic_and_cover_the_topics(random, similarity, keys):
    centres, topics = 3 * random.normal(size=(6, 32)), random.permutation(np.arange(54) % 6)
    rows = centres[topics] + 0.5 * random.normal(size=(54, 32))
    matching = smisum.match(rows[:30], rows[30:], budget=6, similarity=similarity, **keys)
    first, second = np.transpose(matching.pairs)
    assert topics[first].tolist() == topics[30 + second].tolist()
    assert sorted(topics[first]) == [*range(6)]


def test_the_value_of_pairs_is_as_documented_and_no_item_is_used_twice(random):
    ours, theirs = random.normal(size=(5, 16)), random.normal(size=(7, 16))
    matching = smisum.match(ours, theirs, budget=9)
    first, second = np.transpose(matching.pairs)
    assert sorted(first) == [*range(5)]
    assert len({*second}) == 5
    left, right = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (ours, theirs))
    alike = (left[first] * right[second]).sum(axis=1).clip(0)
    assert matching.similarities == pytest.approx(alike)
    spread = np.linalg.slogdet(reference.cosine(left[first] + right[second], signed=True))[1]
    assert matching.value == pytest.approx(10 * alike.sum() + spread, abs=1e-5)
    with pytest.raises(smisum.InputError, match="private: match would ignore it"):
        smisum.match(ours, theirs, private={"indices": [0]})


def test_pairs_of_tagged_items_count_both_sides_tags():
    ours, theirs = {"tags": ["z"]}, {"tags": ["z;w;u;v", "z"]}
    assert smisum.match(ours, theirs, budget=1, similarity="cosine").pairs == [(0, 1)]

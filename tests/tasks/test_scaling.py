"""Columns in mixed units are standardized, with the collection's statistics."""

import numpy as np
import pandas as pd
import pytest

import smisum


def test_mixed_units_are_standardized_and_beat_chance(random):
    groups = random.integers(0, 4, 400)
    table = pd.DataFrame(
        {
            "age": 25 + 15 * groups + random.normal(size=400),
            "children": groups % 2 * 3 + random.normal(size=400) / 5,
            "income": random.normal(50_000, 15_000, 400),
        }
    )
    result = smisum.select(table, budget=4)
    assert (result.spec["scale"], result.spec["similarity"]["name"]) == ("standard", "rbf")
    assert sorted(groups[result.indices]) == [0, 1, 2, 3]
    assert result.indices == smisum.select((table - table.mean()) / table.std(), budget=4).indices


def test_outside_items_are_scaled_with_the_collections_statistics(points):
    points = points * np.geomspace(1, 1e6, 16) + 50
    standard = (points - points[:35].mean(axis=0)) / points[:35].std(axis=0)
    result = smisum.select(points[:35], budget=4, query=points[35:])
    expected = smisum.select(standard[:35], budget=4, query=standard[35:], similarity="rbf")
    assert result.gains == pytest.approx(expected.gains)

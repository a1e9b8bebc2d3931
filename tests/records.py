"""Tables of records as collections, made with pandas and with none of smisum's readers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from smisum.data.collection import Collection
from smisum.spec.load import load_spec
from smisum.tasks.inputs import load_inputs
from smisum.tasks.job import resolve
from smisum.tasks.selecting import run_selection
from smisum.tasks.sets import LoadedSet, Members


def as_collection(frame, like=None, **metadata):
    """A frame's records. Outside items take the codes of the collection that they are `like`."""
    columns, categories = [], []
    for at, (_, cells) in enumerate(frame.items()):
        values = like.categories[at] if like else None
        if not like and not pd.api.types.is_numeric_dtype(cells):
            values = [*cells.dropna().unique()]
        categories.append(values)
        if values is not None:
            codes = pd.Index(values).get_indexer(cells)
            cells = np.where(cells.isna(), np.nan, np.where(codes < 0, len(values), codes))
        columns.append(np.asarray(cells, dtype=float))
    features = np.column_stack(columns)
    is_plain = not like and not any(categories) and not np.isnan(features).any()
    return Collection(
        name="records",
        features=features,
        feature_names=[*frame.columns],
        kind="records",
        categories=None if is_plain else categories,
        metadata=metadata,
    )


def job_of(collection, **keys):
    """The job of these keys. A set may be a frame of outside items."""
    frames = {key: x for key, x in keys.items() if isinstance(x, pd.DataFrame)}
    stand_ins = {key: {"indices": [0]} for key in frames}
    spec = load_spec(None, (keys | stand_ins).items())
    inputs = load_inputs(spec, collection)
    outside = {
        key: LoadedSet(Members(outside=(as_collection(frame, collection),)))
        for key, frame in frames.items()
    }
    return resolve(spec, replace(inputs, sets={**inputs.sets, **outside}))


def select(collection, **keys):
    return run_selection(job_of(collection, **keys))


def people(size, seed=0):
    """Skewed, tied and related numbers, with gaps, and categories of few and of many values."""
    random = np.random.default_rng(seed)
    job = random.choice(3, size, p=[0.6, 0.3, 0.1])
    age = (30 + 12 * job + random.normal(0, 6, size)).round()
    frame = pd.DataFrame(
        {
            "job": np.array(["clerk", "smith", "pilot"], dtype=object)[job],
            "age": age,
            "income": random.lognormal(8 + age / 20, 0.5),
            "height": random.normal(170, 9, size),
            "town": [f"town {x}" for x in random.zipf(1.5, size) % 60],
            "pet": random.choice(np.array(["cat", "dog", None]), size),
        }
    )
    frame.loc[random.random(size) < 0.2, "height"] = np.nan
    return frame


def columns_of(frame):
    """The columns as `tests.reference` takes them: floats, or else strings and None."""
    return [
        cells.astype(float).tolist()
        if pd.api.types.is_numeric_dtype(cells)
        else [x if isinstance(x, str) else None for x in cells]
        for _, cells in frame.items()
    ]

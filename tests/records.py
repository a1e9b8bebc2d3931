"""Tables of records, and runs on them."""

import numpy as np
import pandas as pd

from smisum.spec.load import load_spec
from smisum.tasks.job import open_job
from smisum.tasks.selecting import run_selection


def as_records(frame, **metadata):
    """The keys under which every column of a frame is a feature of records."""
    columns = {"kind": "records", "features": [*frame.columns]}
    return {"features": frame, "columns": columns, "metadata": metadata or None}


def job_of(records, **keys):
    with open_job(load_spec(None, (records | keys).items())) as job:
        return job


def select(records, **keys):
    return run_selection(job_of(records, **keys))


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

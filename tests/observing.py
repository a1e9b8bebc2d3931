"""Ways to see from outside what a run did."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import smisum


def barred(features, private, **keys):
    """The rows that have no pick in the assignments."""
    everything = range(features.shape[0] if hasattr(features, "shape") else len(features))
    picks = smisum.assign(features, selection=everything[-40:], private=private, **keys).picks
    return np.flatnonzero(picks < 0).tolist()


LISTENERS = []


def tell_listeners(event, arguments):
    is_opening = LISTENERS and event in ("open", "os.listdir", "os.scandir")
    if is_opening and isinstance(path := arguments[0], str | bytes | os.PathLike):
        LISTENERS[-1].append(Path(os.fsdecode(path)))


sys.addaudithook(tell_listeners)  # A hook cannot be removed, so one serves all the tests.


@contextmanager
def opened_paths():
    """A list of every file and folder that this process opens meanwhile, once for each time."""
    LISTENERS.append([])
    try:
        yield LISTENERS[-1]
    finally:
        LISTENERS.pop()

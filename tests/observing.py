"""Ways to see from outside what a run did."""

import numpy as np

import smisum


def barred(features, private, **keys):
    """The rows that have no pick in the assignments."""
    everything = range(features.shape[0] if hasattr(features, "shape") else len(features))
    picks = smisum.assign(features, selection=everything[-40:], private=private, **keys).picks
    return np.flatnonzero(picks < 0).tolist()

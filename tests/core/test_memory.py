"""Work that cannot fit in memory is refused before it starts."""

import numpy as np
import pytest

import smisum
from smisum import InputError
from tests.clusters import clustered


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"budget": 5, "optimizer": "lazy"},
            r"would need 0\.4 GB .* there is 0\.1 GB\. Use optimizer: sampled",
        ),
        (
            {"budget": 20_000, "function": "log_det", "similarity": "rbf"},
            r"20,000 picks would need 25\.6 GB",
        ),
        (
            {"budget": 2, "function": "log_det", "mode": "complement", "similarity": "rbf"},
            "the limit is 12,000",
        ),
        ({"budget": 2, "certify": True}, "at most 75,000 items"),
    ],
)
def test_work_that_cannot_fit_is_refused_with_the_way_out(keys, message, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (10**8, 10**8))
    with pytest.raises(InputError, match=message):
        smisum.select(np.tile(clustered(80_000) > 0, 24), **keys)

"""`rerank` gives the engine's MMR picks, whatever the scale of the scores."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import smisum
from smisum import InputError

RANDOM = np.random.default_rng(0)
HITS, SCORES, QUERY = RANDOM.normal(size=(50, 16)), RANDOM.random(50), RANDOM.normal(size=16)
COSINES = HITS @ QUERY / np.linalg.norm(HITS, axis=1)


def stretched(values):
    return (values - values.min()) / np.ptp(values)


@pytest.mark.parametrize("diversity", [0.1, 0.5, 0.9])
@pytest.mark.parametrize(("size", "k"), [(40, 40), (300, 280), (1500, 60)])
def test_it_agrees_with_the_engine_under_its_own_spec(random, size, k, diversity):
    hits = random.normal(size=(8, 24))[random.integers(8, size=size)]
    hits, scores = hits + 0.5 * random.normal(size=hits.shape), random.normal(size=size)
    ours = smisum.rerank(hits, k, scores, diversity=diversity)
    engine = smisum.select(hits, spec=ours, metadata={"relevance": stretched(scores)})
    assert (ours.indices, ours.stop_reason) == (engine.indices, engine.stop_reason)
    assert ours.gains == pytest.approx(engine.gains, abs=1e-6)
    assert ours.value == pytest.approx(engine.value, abs=1e-4)


def test_diversity_means_the_same_on_any_scale():
    picks = smisum.rerank(HITS, 10, SCORES, diversity=0.3).indices
    for scores in 40 * SCORES + 5, SCORES / 1e9, SCORES - 12, (2 * SCORES - 1) * 1e308:
        assert smisum.rerank(HITS, 10, scores, diversity="30%").indices == picks


def test_the_ends_of_diversity():
    best = np.argsort(-SCORES)[:10].tolist()
    assert smisum.rerank(HITS, 10, SCORES, diversity=0).indices == best
    # Among orthogonal hits variety ties, and so the scores decide.
    assert smisum.rerank(np.eye(50), 10, SCORES, diversity=1).indices == best


@pytest.mark.parametrize(
    ("keys", "scores"),
    [
        ({"query": QUERY}, COSINES),
        ({"query": [QUERY, -QUERY]}, abs(COSINES)),
        ({"query": QUERY, "scores": SCORES}, stretched(COSINES) + stretched(SCORES)),
        ({}, -np.arange(50)),
    ],
)
def test_relevance_comes_from_the_query_the_scores_or_the_order(keys, scores):
    assert smisum.rerank(HITS, 10, **keys).indices == smisum.rerank(HITS, 10, scores).indices


@pytest.mark.parametrize("others", [3, 400])
def test_copies_and_then_zero_vectors_come_last(random, others):
    hits = random.normal(size=(others + 3, 16))
    hits[0], hits[2] = 0, 3 * hits[1]
    picks = smisum.rerank(hits, len(hits), diversity=0.05).indices
    assert (picks[0], picks[-2:], sorted(picks)) == (1, [2, 0], [*range(len(hits))])
    assert smisum.rerank(hits, 3, diversity=0).indices == [0, 1, 2]


def test_equal_hits_with_equal_scores_keep_their_order():
    assert smisum.rerank(np.ones((300, 4)), 5, np.ones(300)).indices == [0, 1, 2, 3, 4]


def test_any_number_of_hits():
    result = smisum.rerank(HITS[:3], 10, SCORES[:3])
    assert (sorted(result.indices), result.stop_reason) == ([0, 1, 2], "all_candidates")
    assert (
        len(smisum.rerank(HITS, 0.1).indices) == len(smisum.rerank(HITS, np.int8(5)).indices) == 5
    )
    for hits, k in ([], 5), (HITS[:0], "10%"), (HITS, 0):
        assert smisum.rerank(hits, k, query=QUERY).to_frame().empty


@pytest.mark.parametrize(
    "convert",
    [np.ndarray.tolist, np.float16, np.int8, pd.DataFrame, sparse.csr_array, np.asfortranarray],
)
def test_any_array(convert):
    hits = np.round(20 * HITS)
    assert smisum.rerank(convert(hits), 9, SCORES).indices == smisum.rerank(hits, 9, SCORES).indices


@pytest.mark.slow
def test_tensors():
    torch = pytest.importorskip("torch")
    hits = torch.tensor(np.round(20 * HITS), dtype=torch.bfloat16, requires_grad=True)
    picks = smisum.rerank(hits, 9, torch.tensor(SCORES), torch.tensor(QUERY)).indices
    assert picks == smisum.rerank(np.round(20 * HITS), 9, SCORES, QUERY).indices


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"vectors": np.vstack([HITS[:7], np.full(16, np.nan)])}, "vectors: row 7"),
        ({"vectors": HITS[0]}, "vectors: its shape"),
        ({"vectors": [[1, 2], [3]]}, "vectors: give numbers"),
        ({"vectors": ["a"]}, "vectors: give numbers"),
        ({"scores": SCORES[1:]}, "scores: its shape"),
        ({"scores": [1, None, *SCORES[2:]]}, "scores: entry 1 is nan"),
        ({"query": QUERY[1:]}, "query: its shape"),
        ({"query": 0 * QUERY}, "query: it is a zero vector"),
        ({"query": "text"}, "query: give numbers"),
        ({"k": -1}, "k: -1"),
        ({"k": 2.5}, "k: 2.5"),
        ({"diversity": 30}, "diversity: it is 30"),
        ({"diversity": "much"}, "diversity: it is 'much'"),
    ],
)
def test_bad_input_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        smisum.rerank(**{"vectors": HITS, "k": 5} | keys)


def test_it_starts_no_thread_changes_no_input_and_runs_in_many_threads(random):
    hits = random.normal(size=(2000, 32)).astype(np.float32)
    hits.flags.writeable = False
    started = []
    threading.setprofile(lambda *_: started.append(True))
    try:
        alone = [smisum.rerank(hits, 20, query=query) for query in hits[:16]]
    finally:
        threading.setprofile(None)
    assert not started
    with ThreadPoolExecutor(4) as pool:
        together = pool.map(lambda query: smisum.rerank(hits, 20, query=query).indices, hits[:16])
    assert [*together] == [result.indices for result in alone]

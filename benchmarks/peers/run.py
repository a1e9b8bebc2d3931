"""Runs a peer in its fastest setting found: lazy greedy on a kernel precomputed with BLAS.

Usage: run.py PEER TASK, where TASK is JSON. Prints the picks, one a line.
"""

import json
import sys

import numpy as np


def similarities(left: np.ndarray, right: np.ndarray, task: dict) -> np.ndarray:
    if bandwidth := task.get("bandwidth"):
        kernel = left @ right.T
        kernel -= (left**2).sum(axis=1)[:, None] / 2
        kernel -= (right**2).sum(axis=1) / 2
        kernel /= bandwidth**2
        return np.exp(kernel, out=kernel)
    left, right = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (left, right))
    kernel = left @ right.T
    return kernel if task["function"] == "log_det" else np.maximum(kernel, 0, out=kernel)


def apricot(features: np.ndarray, task: dict) -> list[int]:
    from apricot import FacilityLocationSelection, FeatureBasedSelection

    if task["function"] == "concave_over_modular":
        return FeatureBasedSelection(task["budget"], "sqrt", optimizer="lazy").fit(features).ranking
    selector = FacilityLocationSelection(task["budget"], "precomputed", optimizer="lazy")
    return selector.fit(similarities(features, features, task)).ranking


def submodlib(features: np.ndarray, task: dict) -> list[int]:
    import submodlib as lib

    size, kernel = len(features), similarities(features, features, task)
    outside = {
        f"{key}_sijs": similarities(features, np.load(task[key]), task)
        for key in ("query", "private")
        if key in task
    }
    counts = [block.shape[1] for block in outside.values()]
    if task["function"] == "log_det":
        function = lib.LogDeterminantFunction(size, "dense", lambdaVal=1, sijs=kernel)
    elif task["function"] == "graph_cut":
        # Its λ weighs the other term, so 1/2 there is 2 here.
        function = lib.GraphCutFunction(size, "dense", 0.5, separate_rep=False, ggsijs=kernel)
    elif not outside:
        function = lib.FacilityLocationFunction(size, "dense", separate_rep=False, sijs=kernel)
    else:
        measure = {
            ("query_sijs",): lib.FacilityLocationMutualInformationFunction,
            ("private_sijs",): lib.FacilityLocationConditionalGainFunction,
        }.get(tuple(outside), lib.FacilityLocationConditionalMutualInformationFunction)
        function = measure(size, *counts, data_sijs=kernel, **outside)
    picks = function.maximize(task["budget"], optimizer="LazyGreedy", show_progress=False)
    return [item for item, _ in picks]


if __name__ == "__main__":
    peer, task = {"apricot": apricot, "submodlib": submodlib}[sys.argv[1]], json.loads(sys.argv[2])
    print(*peer(np.load(task["features"]), task), sep="\n")

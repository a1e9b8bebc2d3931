"""Usage: clustering.py faiss|fasterpam FEATURES K. Prints the picks, under cosine."""

import sys

import numpy as np

peer, path, count = sys.argv[1:]
rows = np.load(path)
rows /= np.linalg.norm(rows, axis=1, keepdims=True)
if peer == "faiss":
    import faiss

    means = faiss.Kmeans(rows.shape[1], int(count), spherical=True, min_points_per_centroid=1)
    means.train(rows)
    index = faiss.IndexFlatIP(rows.shape[1])
    index.add(rows)
    picks = np.unique(index.search(means.centroids, 1)[1])
else:
    import kmedoids

    picks = kmedoids.fasterpam(1 - (rows @ rows.T).clip(0), int(count), random_state=0).medoids
print(*picks)

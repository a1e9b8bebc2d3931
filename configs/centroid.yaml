# The consensus of three summaries, and the distances between them.
#   smisum select -c configs/centroid.yaml
#   smisum measure -c configs/centroid.yaml 'D(A,B)' 'I(A;B;C)' 'f(A|B)'

features: ../sample_data/fashion.npz
mode: centroid                         # Minimizes the summed distance D to the sets.

sets:                                  # Each may also be a result file: {selection: result.json}.
  A: {ids: [145.png, 053.png, 160.png, 089.png, 195.png]}
  B: {ids: [085.png, 053.png, 066.png, 109.png]}
  C: {ids: [145.png, 027.png, 160.png, 214.png, 195.png]}

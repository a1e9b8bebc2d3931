# One point from each of eight Gaussian clusters.
#   smisum select -c configs/clusters.yaml

features: ../sample_data/clusters.csv  # x and y are the features; label is metadata.
similarity: {name: rbf, bandwidth: 3}  # With two columns, distance says more than angle.
budget: 8

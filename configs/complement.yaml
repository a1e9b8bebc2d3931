# A summary that passes over outliers: every pick must resemble something that was not picked.
#   smisum select -c configs/complement.yaml
#   smisum select -c configs/complement.yaml --mode generic    # for comparison

features: ../sample_data/clusters.csv  # Eight clusters and 50 outliers.
mode: complement                       # Maximizes I(A; V \ A).
similarity: {name: rbf, bandwidth: 2}
budget: 5%

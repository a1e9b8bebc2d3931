# The four panels of Figure 1 in Iyer, Khargonkar, Bilmes and Asnani, on stand-in data.
#   smisum compare -c configs/figure1.yaml -o figure1      # See figure1/overview.png.

grid:
  budget: [5, 10, 15, 20, 25]

# Each collection is ranked by the first of these that it has. A minus says that lower is better.
metrics: [-labels.outlier, query_representation, vrouge]

runs:
  # Outliers among the picks from eight clusters.
  f on clusters: &clusters
    features: ../sample_data/clusters.csv
    similarity: {name: rbf, bandwidth: 2}
    grid: {budget: [2%, 3%, 4%, 5%, 7%, 10%]}
  I on clusters: {<<: *clusters, mode: complement}

  # VROUGE on 100 images and 10 items of noise.
  f with noise: &noisy
    features: ../sample_data/noisy.npz
    references: {summaries: ../sample_data/noisy_summaries.json, words: ../sample_data/noisy_tags.csv}
    grid: {budget: [10, 15, 20, 25, 30]}
  I with noise: {<<: *noisy, mode: complement}

  # Five images as the query (QB) and then as the private set (PP). Every run is scored against them.
  f: &images
    features: ../sample_data/fashion.npz
    references: {summaries: ../sample_data/generated_summaries.json, words: ../sample_data/fashion_tags.csv}
  QB:
    <<: *images
    mode: smimax
    query: ../sample_data/sneakers.npy
    grid: {diversity.weight: [0, 1]}
  PP:
    <<: *images
    mode: cgmax
    private: {features: ../sample_data/sneakers.npy, lookalikes: allow}
    grid: {diversity.weight: [0, 1]}

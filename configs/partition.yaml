# Five shards of equal size that each represent the whole collection.
#   smisum select -c configs/partition.yaml -o shards.csv

features: ../sample_data/fashion.npz

partition:
  blocks: 5
  objective: robust                    # Makes the weakest block as good as it can be.
  stratify: label                      # Every block gets its share of each label.

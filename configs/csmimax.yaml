# Footwear, without the sandals.
#   smisum select -c configs/csmimax.yaml

features: ../sample_data/fashion.npz
mode: csmimax                          # Maximizes I(A; Q | P).
budget: 6

query:
  where: {label: [sneaker, ankle-boot]}   # Items of the collection, by their metadata.

private:
  where: {label: sandal}                  # Never picked, and never named in the result.

# Images like five photos of sneakers, in what sets them apart from ankle boots.
#   smisum select -c configs/csmimax.yaml

features: ../sample_data/fashion.npz
mode: csmimax                          # Maximizes I(A; Q | P).
budget: 6

query:
  features: ../sample_data/sneakers.npy

private:
  where: {label: ankle-boot}           # Never picked, and never named in the result.

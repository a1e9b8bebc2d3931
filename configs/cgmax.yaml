# A summary that stays away from five private photos of bags, and from images like them.
#   smisum select -c configs/cgmax.yaml

features: ../sample_data/fashion.npz
mode: cgmax                            # Maximizes f(A | P).
budget: 10

private:
  features: ../sample_data/bags.npy
  # Naming the mode asks for the paper's formula, with strength 1. At 1.5, look-alikes stay out
  # too. That is the default when the mode is left out.
  strength: 1.5

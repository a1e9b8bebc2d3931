# A summary that stays away from five private photos of bags, and from images like them.
#   smisum select -c configs/cgmax.yaml

features: ../sample_data/fashion.npz
mode: cgmax                            # Maximizes f(A | P).
budget: 10

private:
  features: ../sample_data/bags.npy
  # This is the paper's problem, in which only the formula keeps look-alikes away. Remove the line
  # to bar them outright, which is the default for examples.
  lookalikes: allow
  strength: 1.5                        # Multiplies the similarities to the private set.

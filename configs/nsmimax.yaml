# An overview that pays a penalty for whatever it shares with five private photos of bags.
#   smisum select -c configs/nsmimax.yaml

features: ../sample_data/fashion.npz
mode: nsmimax                          # Maximizes weight * g(A) - I(A; P).
budget: 10

private:
  features: ../sample_data/bags.npy
  lookalikes: allow                    # The paper's problem. By default they would be barred.

diversity:
  weight: 0.8                          # At 1 this is cgmax. Lower is more wary.

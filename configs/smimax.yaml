# The part of the collection that resembles five photos of sneakers.
#   smisum select -c configs/smimax.yaml

features: ../sample_data/fashion.npz
mode: smimax                           # Maximizes I(A; Q) + weight * g(A).
budget: 10

query:
  features: ../sample_data/sneakers.npy   # Items from outside the collection.
  strength: 1                             # Higher lets more of the collection count as relevant.

diversity:
  weight: 0                            # The paper's λ. A share, such as 30%, is easier to set.

# These references are generated: one random image of each class. The tags are VROUGE's words.
references:
  summaries: ../sample_data/generated_summaries.json
  words: ../sample_data/fashion_tags.csv

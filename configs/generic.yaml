# Ten images that stand for the whole collection.
#   smisum select -c configs/generic.yaml

features: ../sample_data/fashion.npz   # Paths are relative to this file.
mode: generic
function: facility_location            # Every image should have a pick that resembles it.
similarity: cosine
budget: 10                             # Or a share, such as 5%.

# Scores the summary by VROUGE. These references are generated: one random image of each class.
references:
  summaries: ../sample_data/generated_summaries.json

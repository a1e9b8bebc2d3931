# Images that look representative and also cover the tags.
#   smisum select -c configs/mixture.yaml

features: ../sample_data/fashion.npz
budget: 10

function:
  name: mixture
  parts:
    - function: facility_location      # Worth up to 1 for each of the 300 images.
    - function: set_cover              # Worth 1 for each of the 18 tags, so it needs more weight.
      weight: 10
      features: ../sample_data/fashion_tags.csv

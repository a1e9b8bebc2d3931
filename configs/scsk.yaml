# The best overview that holds little beyond what the query explains.
#   smisum select -c configs/scsk.yaml
#   smisum select -c configs/scsk.yaml --set limits.query=100%    # no longer binds

features: ../sample_data/clusters.csv
mode: scsk                             # Maximizes g(A) subject to f(A | Q) <= limits.query.
similarity: {name: rbf, bandwidth: 2}
budget: 16

query:
  where: {label: a}                    # One of the eight clusters.

limits:
  query: 25%                           # A plain number would be an absolute limit.

# The tutorial "Refining a k-Nearest-Neighbor classification", on the built-in Wisconsin table.
# Run it with: knnflow run examples/tutorial/config.yaml
data:
  label: diagnosis
  positive: malignant

holdout:
  fraction: 0.3333

search:
  splits: 1000
  n_features: [3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29]
  k: [3, 5, 7, 9, 11, 13, 15, 17, 19]
  refit_per_split: false   # its protocol: scale and rank once, which flatters the search's errors

compare:
  - {name: square_root, features: all, k: sqrt}
  - {name: all_features, features: all, k: [3, 7, 11, 31]}

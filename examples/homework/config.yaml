# The homework "Practicing KNN": its rows and its hold-out, scaled by the training rows.
# run.py writes the table and runs this study.
data:
  path: homework.csv
  label: diagnosis
  positive: malignant

holdout:
  column: partition

search:
  splits: 1000
  vote_ties: first         # a tied vote goes to benign

select:
  model: plain

panel:
  size: 3                  # the report says where the two below rank among all pairs and triples

compare:
  - {name: 2d, features: [concavity_mean, radius_mean], k: [3, 5, 10, 400]}
  - {name: 3d, features: [concavity_mean, radius_mean, texture_mean], k: [3, 5, 10, 400]}

plots:
  pairs:
    - [radius_mean, area_mean]
    - [texture_mean, smoothness_mean]
    - [compactness_mean, concavity_mean]
    - [symmetry_mean, concavity_mean]

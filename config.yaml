# The built-in study: the Wisconsin breast cancer table, under the tutorial's protocol of one
# hold-out and a listed grid. docs/settings.md lists every setting.
# For a table of your own, `knnflow init TABLE --label COLUMN` writes a config that fits it.
results: results
seed: 1

data:
  path:                  # empty: the table that scikit-learn ships
  label: diagnosis
  positive: malignant    # the class that sensitivity and specificity refer to

holdout:
  fraction: 0.3333       # set aside first, and used only to judge the winner

search:
  splits: 1000           # Monte Carlo splits of the training rows
  fraction: 0.3333       # the share of the rows that each split scores
  chunk_size: 250        # splits per job
  n_features: [3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29]
  k: [3, 5, 7, 9, 11, 13, 15, 17, 19]

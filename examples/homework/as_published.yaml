# Laid over config.yaml, this gives the homework's published matrices. It scaled the hold-out by
# the hold-out's own range, a mistake that no setting makes, so run.py scales the table beforehand.
results: results_as_published
data:
  path: homework_as_published.csv
search:
  scaling: [none]
panel:
  size: 0

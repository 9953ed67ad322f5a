"""The statistics: splits, scaling, ranking, neighbours, selection and metrics, on arrays."""

"""The files of a saved model. The Snakefile imports this, so it imports nothing."""

FORMAT_VERSION = 2
DESCRIPTION = "model.json"
SAMPLES = "samples.parquet"
FEATURES = "features.parquet"
SCALER = "scaler.parquet"
DISTANCES = "distances.parquet"
TABLES = {1: (SAMPLES, FEATURES, SCALER), 2: (SAMPLES, FEATURES, SCALER, DISTANCES)}  # by format
MODEL_FILES = (DESCRIPTION, *TABLES[FORMAT_VERSION])

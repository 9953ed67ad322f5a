"""From the files that people have to a clean table, and Parquet in and out."""

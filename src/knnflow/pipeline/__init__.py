"""What Snakemake lacks: staleness by content, whole-file writes, a lock and a history."""

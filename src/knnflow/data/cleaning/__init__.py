"""From cells to labels, groups and numeric features."""

"""The learned model: a blend of votes under distances that are learned from the labels."""

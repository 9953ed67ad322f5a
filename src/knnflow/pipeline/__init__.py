"""What runs the stages: their provenance, their jobs and their resources."""

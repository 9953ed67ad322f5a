"""How well the models did on rows that they never saw, and how sure that is."""

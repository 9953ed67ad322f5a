"""The page's tables: what each shows, and the numbers that it downloads."""

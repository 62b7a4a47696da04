"""What to pull and what to conclude: one object for each algorithm."""

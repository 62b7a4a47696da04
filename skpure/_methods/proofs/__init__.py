"""The proofs, each of which joins a planner to the mathematics that settles it."""

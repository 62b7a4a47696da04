"""Transformers from arms to features ordered by singular value."""

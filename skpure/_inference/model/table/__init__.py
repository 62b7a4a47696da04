"""The model of a table of arms by cases."""

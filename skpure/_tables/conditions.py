"""Moved."""

from skpure._workflow.conditions import arms_meeting, column_named, find_baseline

__all__ = ["arms_meeting", "column_named", "find_baseline"]

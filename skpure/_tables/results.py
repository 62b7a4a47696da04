"""Moved."""

from skpure._workflow.rewards import reward_name

__all__ = ["reward_name"]

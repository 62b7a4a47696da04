"""Warnings and errors of skpure's own."""

__all__ = [
    "AssumptionWarning",
    "CampaignError",
    "OracleError",
    "OutlierWarning",
    "TruncationWarning",
]


class AssumptionWarning(UserWarning):
    """The rewards contradict an assumption, which costs a guarantee."""


class OutlierWarning(UserWarning):
    """A reward lies far from all others. It is kept, but may be a slip."""


class TruncationWarning(UserWarning):
    """An embedding dropped components because the input is large."""


class OracleError(ValueError):
    """An oracle did not give one finite reward for each pull."""


class CampaignError(ValueError):
    """A campaign's file cannot be created, read or written."""

"""Warnings and errors of skpure's own."""

__all__ = ["AssumptionWarning", "CampaignError", "OracleError", "TruncationWarning"]


class AssumptionWarning(UserWarning):
    """The rewards contradict an assumption, so the guarantee is withdrawn."""


class TruncationWarning(UserWarning):
    """An embedding dropped components because the input is large."""


class OracleError(ValueError):
    """An oracle did not give one finite reward for each pull."""


class CampaignError(ValueError):
    """A campaign's file cannot be created, read or written."""

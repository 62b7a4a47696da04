"""Take turns on a campaign with other people and programs."""

from skpure.campaign._stamps import expect, stamp_of

__all__ = ["expect", "stamp_of"]

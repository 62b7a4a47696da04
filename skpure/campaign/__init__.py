"""Keep a run in a file, so that it outlives the process and can be shared."""

from skpure.campaign._campaign import Campaign
from skpure.campaign._plates import Receipt
from skpure.campaign._wells import Plate, Well

__all__ = ["Campaign", "Plate", "Receipt", "Well"]

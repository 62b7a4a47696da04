"""Pictures of a run, in the manner of scikit-learn's displays."""

from skpure.plot._allocation import AllocationDisplay
from skpure.plot._front import FrontDisplay
from skpure.plot._leaders import LeadersDisplay
from skpure.plot._plate import PlateDisplay
from skpure.plot._progress import ProgressDisplay
from skpure.plot._spectrum import SpectrumDisplay
from skpure.plot._table import TableDisplay

__all__ = [
    "AllocationDisplay",
    "FrontDisplay",
    "LeadersDisplay",
    "PlateDisplay",
    "ProgressDisplay",
    "SpectrumDisplay",
    "TableDisplay",
]

"""Warnings that point at the user's own line."""

import sys
import warnings
from types import FrameType

from sklearn.exceptions import ConvergenceWarning

_BETWEEN = ("contextlib", "joblib", "sklearn", "skpure")


def warn(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest caller outside skpure and the code that drives it."""
    frame, level = sys._getframe(), 1
    while frame.f_back and _package(frame) in _BETWEEN:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_unconverged(message: str) -> None:
    """Warn that a run will not reach, or has not reached, its epsilon."""
    warn(message, ConvergenceWarning)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]

"""The ``skpure`` command: arguments and tables in, text out."""

from skpure.cli._main import main

__all__ = ["main"]

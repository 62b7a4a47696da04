"""The release, in a file that every layer may import."""

__version__ = "0.1.0"

"""The former home of `skpure._rows`."""

from skpure._rows import dense, distinct_rows

__all__ = ["dense", "distinct_rows"]

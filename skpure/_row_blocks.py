"""Cut work on many rows into pieces whose temporary arrays stay small."""

BLOCK_ENTRIES = 2**20


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """Return slices of rows that hold a few megabytes at `width` numbers a row."""
    step = max(16, BLOCK_ENTRIES // max(width, 1))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]

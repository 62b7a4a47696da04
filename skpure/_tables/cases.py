"""The table of cases, which needs no features: its cells are only kept."""

from skpure._tables.columns import Column, counts_rows, read_column, refuse_stray_rows
from skpure._tables.numbers import readings
from skpure._tables.table import Table


def decide_case_columns(table: Table) -> list[Column]:
    """Refuse rows that are no cases, or that a plate could not tell apart."""
    if not len(table):
        raise ValueError(f"{table.source} has a header but no cases.")
    refuse_stray_rows(table, list(table.columns))
    columns = [read_column(table, name, _kind(table, name)) for name in table.columns]
    first: dict[tuple[str, ...], int] = {}
    for row, cells in enumerate(zip(*(c.cells for c in columns), strict=True)):
        if (earlier := first.setdefault(cells, row)) != row:
            raise table.error(
                row,
                f"this case is a duplicate of row {table.row_numbers[earlier]}. Delete "
                "it, or add a column that tells them apart.",
            )
    return columns


def _kind(table: Table, name: str) -> str:
    if counts_rows(table, name):
        return "label"
    are_numbers = all("," in readings(cell) for cell in table.columns[name] if cell)
    return "numeric" if table.has_decimal_commas and are_numbers else "text"

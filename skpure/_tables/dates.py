"""Dates as spreadsheets write them back."""

import re

_DATE = re.compile(r"(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?:[ T](\d\d?):(\d\d)(?::00)?)?")


def date_readings(cell: str) -> set[str]:
    """Each minute that `cell` may stand for, whether its day or month comes first.

    >>> sorted(date_readings("2/1/24"))
    ['2024-01-02 00:00', '2024-02-01 00:00']
    """
    if not (match := _DATE.fullmatch(cell)):
        return set()
    first, mark, second, third, hour, minute = match.groups("0")
    if len(first) == 4:
        days = [(first, second, third)]
    elif len(third) == 4 or (len(third) == 2 and mark == "/"):  # 1.2.24 is a version
        year = ("20" + third)[-4:]
        days = [(year, first, second), (year, second, first)]
    else:
        return set()
    return {f"{y}-{m:0>2}-{d:0>2} {hour:0>2}:{minute:0>2}" for y, m, d in days}

"""The table that ``forecast`` returns."""

from typing import Any

import numpy as np
import pandas as pd

from skpure._methods.outlook import look_ahead
from skpure._run.budget import Budget
from skpure._run.run import GIVE_UP_AT, Run


def tabulate_forecast(run: Run, n_pulls: Any) -> pd.DataFrame:
    """Check `n_pulls`, and forecast the run after each of them."""
    numbers = np.atleast_1d(n_pulls)
    rule = "n_pulls must be a whole number of further pulls, or a list of them"
    if numbers.ndim != 1 or numbers.dtype.kind not in "iuf":
        raise TypeError(f"{rule}; got {n_pulls!r:.80}.")
    is_valid = (numbers == np.round(numbers)) & (numbers >= 0) & (numbers <= GIVE_UP_AT)
    if not is_valid.all():
        raise ValueError(
            f"{rule}, from 0 to {GIVE_UP_AT:,}; got {numbers[~is_valid][0]}."
        )
    numbers = numbers.astype(np.intp)
    index = pd.Index(numbers, name="n_pulls")
    table = pd.DataFrame(look_ahead(run, numbers)._asdict(), index)
    if run.setting.cost is None:
        return table
    price = Budget.in_money(run.facts).usual_price(run.facts.allowed)
    return table.assign(cost=price * numbers)

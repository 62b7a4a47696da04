import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skpure import ActionElimination, BayesianIdentifier, Campaign
from skpure._run import run as run_module


@pytest.fixture(autouse=True)
def give_up_early(monkeypatch):
    """A run that stalls should fail its test at once, not after ten million pulls."""
    monkeypatch.setattr(run_module, "GIVE_UP_AT", 30_000)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "screen.db"


@pytest.fixture
def conditions():
    rows = itertools.product(["XPhos", "None", "=A1"], ["00120", "NA"])
    return pd.DataFrame(rows, columns=["ligand", "base"])


@pytest.fixture
def screen(path, conditions):
    """A campaign of the method that most people use, through a Pipeline."""
    finder = BayesianIdentifier(epsilon=0.01, reward_range=(0, 100), random_state=0)
    return Campaign.create(path, make_pipeline(OneHotEncoder(), finder), conditions)


@pytest.fixture
def proof(path):
    """A campaign that certifies, with rounds of some hundred pulls."""
    finder = ActionElimination(epsilon=0.25, reward_range=(0, 1), random_state=0)
    return Campaign.create(path, finder, np.eye(3))

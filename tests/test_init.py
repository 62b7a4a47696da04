import ast
import inspect
import subprocess
import sys

import pytest

import skpure


@pytest.mark.slow
def test_every_name_loads_on_first_use():
    code = (
        "import pickle, sys, skpure\n"
        "assert 'numpy' not in sys.modules\n"
        "assert set(skpure.__all__) <= set(dir(skpure))\n"
        "skpure.plot.LeadersDisplay, skpure.campaign.Receipt, skpure.cli.main\n"
        "from skpure import *\n"
        "assert pickle.loads(pickle.dumps(RAGE())).__class__ is skpure.RAGE\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_type_checkers_see_every_public_name():
    nodes = ast.walk(ast.parse(inspect.getsource(skpure)))
    assert set(skpure.__all__) <= {n.name for n in nodes if isinstance(n, ast.alias)}


@pytest.mark.parametrize("name", ["Bayesian", "plot.missing", "__wrapped__"])
def test_an_unknown_name_is_no_attribute(name):
    assert not hasattr(skpure, name)

"""The names of stored fields, and the constants that give stored bets their meaning."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skpure._inference.proof.betting import BoundedGame, SubGaussianGame
from skpure._inference.proof.contrasts import DIRECT, RIDGES
from skpure.campaign import _format
from skpure.campaign._schema import Record

# Attributes that a record leaves to its reader.
NOT_STORED = {"arms", "counts", "caution", "rotation", "template"}


def records(value):
    """Every record that a value of the format holds, however deeply."""
    if isinstance(value, Record):
        yield value
        value = value.layouts
    elif type(value).__module__ == Record.__module__:
        value = vars(value)
    if isinstance(value, dict | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from records(part)


RECORDS = {
    record
    for name, value in vars(_format).items()
    if name.isupper()
    for record in records(value)
}


@pytest.mark.parametrize(
    "record",
    sorted(RECORDS, key=lambda r: r.cls.__name__),
    ids=lambda r: r.cls.__name__,
)
def test_a_record_names_every_attribute_and_no_other(record):
    if dataclasses.is_dataclass(record.cls):
        attributes = {
            field.name for field in dataclasses.fields(record.cls) if field.init
        }
    else:
        attributes = set(getattr(record.cls, "_fields", ()))
    if record.cls.__name__ == "ActionMethod":  # it has no schedule to set
        attributes -= {"zeta", "initial_tolerance"}
    if record.cls.__name__.startswith("Certified"):  # it always takes the default
        attributes -= {"trust_features"}
    assert attributes - NOT_STORED == set(record.layouts) - NOT_STORED


def test_the_ladders_are_those_of_the_manual():
    stakes = np.arange(256)
    odds = np.exp((stakes - 224) / 8) * (stakes > 0)
    assert_allclose(SubGaussianGame(2.0).bets(stakes, np.array(0.0)), odds / 2)
    assert_allclose(
        BoundedGame(0, 5).bets(stakes, np.array(1.0)), odds / (1 + odds) / 4
    )
    exponents = [-12, -8, -6, -5, *np.arange(-4, 0.1, 0.5)]
    assert_allclose(np.log10(RIDGES), exponents, atol=1e-12)
    assert len(exponents) == DIRECT

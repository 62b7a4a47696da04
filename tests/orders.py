"""Force the order in which cases are drawn, so that tests can enumerate all orders."""

from types import SimpleNamespace

import numpy as np

from skpure._inference.proof.case_draws import draw_cases


def chance_of(order, weights):
    """The chance that successive weighted draws give these cases."""
    taken = weights[list(order)]
    return np.prod(taken / (weights.sum() - np.cumsum(taken) + taken))


def drawn_in_order(rows, arm, order, weights, controls):
    """One arm's draws, from clocks that ring in this order."""
    ranks = np.full(len(weights), len(weights))
    ranks[list(order)] = range(len(order))
    rigged = SimpleNamespace(standard_exponential=lambda shape: [ranks * weights])
    arms, counts = np.array([[arm], [len(order)]])
    draws = draw_cases(rows, arms, counts, weights[None], controls[None], rigged)
    assert tuple(draws.cases) == tuple(order)
    return draws

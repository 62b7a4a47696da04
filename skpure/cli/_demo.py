"""``skpure demo``: four methods on two problems of Zhu et al. (2021)."""

from typing import Any, NamedTuple

import click

import skpure
from skpure._text import aligned, paragraph

_EPSILON = 0.1
_METHODS = {
    "BayesianIdentifier": "the default: a model, checked against every arm",
    "CertifiedIdentifier": "a proof that holds however misleading the features are",
    "AdaptiveElimination": "the method of Zhu et al. (2021), which trusts a kernel",
    "ActionElimination": "the baseline, which ignores the features",
}
_ROW = "  {:<19}  {:>9}  {:<6}  {}"


class _Problem(NamedTuple):
    story: str
    maker: str  # in skpure.datasets
    size: dict[str, int]
    stated: dict[str, Any]  # what the methods are told of the rewards


_PROBLEMS = (
    _Problem(
        "Two tight clusters of 50 arms, which pay out 80% and 40% of the time. One "
        "arm speaks for its whole cluster, so an embedding saves nearly every pull.",
        "make_nonlinear_clusters",
        {"n_arms": 100},
        {"reward_range": (0, 1)},
    ),
    _Problem(
        "100 handwritten digits. A 7 has mean 1; a 1, 2 or 9, 0.8; any other, 0.5; and "
        "the noise is 1. No two images are quite alike, so an embedding alone does "
        "not pay, and the gain is in choosing each pull well.",
        "make_digit_problem",
        {"n_per_digit": 10},
        {"noise": 1},
    ),
)


@click.command(short_help="Watch four methods look for the best of 100 arms.")
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Draw other arms and other noise.",
)
def demo(seed: int) -> None:
    """Race four methods on two problems with noisy rewards. Needs no network."""
    click.echo(
        paragraph(
            "An arm is a candidate, and a pull is one noisy measurement of it. Each "
            f"method pulls until it has an arm within {_EPSILON} of the best."
        )
    )
    click.echo(f"\n{aligned(list(_METHODS.items()))}")
    for problem in _PROBLEMS:
        click.echo(f"\n{paragraph(problem.story)}\n")
        click.secho(_ROW.format("Method", "Pulls", "Answer", "Claim"), bold=True)
        for name in _METHODS:
            click.echo(_ROW.format(name, *_solve(problem, name, seed)))


def _solve(problem: _Problem, method: str, seed: int) -> tuple[str, str, str]:
    from sklearn.pipeline import make_pipeline

    make = getattr(skpure.datasets, problem.maker)
    X, oracle = make(random_state=seed, **problem.size)
    identifier = getattr(skpure, method)(
        epsilon=_EPSILON, random_state=seed, **problem.stated
    )
    make_pipeline(skpure.MercerEmbedding(), identifier).fit(X, oracle)
    is_good = oracle.means.max() - oracle.means[identifier.best_arm_] <= _EPSILON
    claim = _claim(identifier.guarantee_)
    return f"{identifier.n_pulls_:,}", "right" if is_good else "wrong", claim


def _claim(guarantee: "skpure.Guarantee") -> str:
    if not guarantee.met:
        return "not settled"
    if guarantee.kind == "certified":
        return f"proved, with at most a {guarantee.delta:.0%} chance of error"
    if guarantee.calibrated:
        return f"estimated, with about {1 - guarantee.delta:.0%} confidence"
    return "estimated, with an unknown chance of error"

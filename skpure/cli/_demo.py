"""``skpure demo``: four methods on the same 200 images."""

import click

import skpure
from skpure._text import count, paragraph

_EPSILON = 0.1
_METHODS = {
    "BayesianIdentifier": "the fewest pulls, with a confidence that is estimated",
    "CertifiedIdentifier": "a proof that assumes nothing about the images",
    "AdaptiveElimination": "elimination in a kernel embedding",
    "ActionElimination": "the baseline, which ignores the images",
}


@click.command(short_help="Watch four methods find the best of 200 digit images.")
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Draw other images and other noise.",
)
def demo(seed: int) -> None:
    """Find the best of 200 images of digits from noisy rewards. Needs no network."""
    from sklearn.pipeline import make_pipeline

    click.echo(
        paragraph(
            "200 handwritten digits, without their labels. A pull of a 7 has mean 1; "
            "of a 1, 2 or 9, 0.8; of any other, 0.5. The noise has standard deviation "
            f"1. Which image is within {_EPSILON} of the best?"
        )
    )
    for name, summary in _METHODS.items():
        images, oracle = skpure.datasets.make_digit_problem(random_state=seed)
        identifier = getattr(skpure, name)(epsilon=_EPSILON, noise=1, random_state=seed)
        pipeline = make_pipeline(skpure.MercerEmbedding(), identifier)
        arm = pipeline.fit(images, oracle)[-1].best_arm_
        is_good = oracle.means.max() - oracle.means[arm] <= _EPSILON
        click.echo(f"\n{name}: {summary}")
        click.echo(
            f"  Arm {arm} after {count(identifier.n_pulls_, 'pull')}. "
            + ("It is a 7." if is_good else "It is not a 7, so this run was wrong.")
        )
        click.echo(paragraph(str(identifier.guarantee_), indent="  "))

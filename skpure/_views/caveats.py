"""What is said of blocks and of related results, beside the estimates."""

from skpure._messages import Message, join
from skpure._views.standing import Standing
from skpure.identifiers._base import run_of


def describe_caveats(standing: Standing) -> Message:
    """What the estimates are corrected for, cannot tell apart, and leave out."""
    sentences = [describe_related(standing)]
    has_blocks = len(run_of(standing.campaign.identifier).ledger.block_labels) > 1
    if standing.has_estimates and has_blocks:
        sentences[:0] = _describe_correction(standing), describe_confounding(standing)
    return join(" ", filter(None, sentences))


def describe_confounding(standing: Standing) -> Message | None:
    """Name the factors that never changed within a block."""
    if not standing.confounded:
        return None
    return Message(
        "Each {noun} had a single {names}, so the effect of that is hard to tell from "
        "a {noun} that reads high or low. The ranges {allow} for that. It helps to "
        "run the same {names} on another {noun}.",
        allow="do not allow" if standing.effort.n_cases else "are wider",
        noun=standing.shifts.noun,
        names=" and ".join(standing.confounded),
    )


def describe_related(standing: Standing) -> Message | None:
    """Say that there are related results, if so."""
    if not (related := run_of(standing.campaign.identifier).notes.related):
        return None
    return Message(
        "The search is guided by {n:related result}, which no estimate counts.",
        n=sum(len(each.arms) for each in related),
    )


def _describe_correction(standing: Standing) -> Message | None:
    shifts = standing.shifts
    if not standing.is_material(shifts.spread / 2):
        return None
    return Message(
        "One {noun} appears to read up to {spread} above another. The <means> are "
        "corrected for that, the best <arm>'s by {own}, and are those of an average "
        "{noun}.",
        noun=shifts.noun,
        spread=f"{shifts.spread:.{standing.decimals}f}",
        own=f"{-shifts.of_arm(standing.best_arm):+z.{standing.decimals}f}",
    )

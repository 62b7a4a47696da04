"""What the status says of blocks and of related results, beside the estimates."""

from skpure._text import decimals_for
from skpure._views.standing import Standing
from skpure.identifiers._base import run_of


def describe_caveats(standing: Standing) -> str:
    """What the estimates are corrected for, cannot tell apart, and leave out."""
    run, sentences = run_of(standing.campaign.identifier), []
    if standing.has_estimates and len(run.ledger.block_labels) > 1:
        noun, shift = standing.shifts.noun, standing.shifts.of_arm(standing.best_arm)
        if standing.is_material(shift):
            size = f"{abs(shift):.{decimals_for(standing.epsilon)}f}"
            sentences.append(
                f"The best arm's mean is corrected for the {noun} of each pull: those "
                f"appear to read {size} {'high' if shift > 0 else 'low'} on average."
            )
        if names := " and ".join(standing.confounded):
            sentences.append(
                f"Each {noun} had a single {names}, whose effect is hard to tell from "
                f"a {noun} that reads high or low. The ranges are wider for it, and "
                f"narrow when the same {names} is run again."
            )
    if n_related := sum(len(each.arms) for each in run.notes.related):
        sentences.append(
            f"Related results ({n_related:,}) guide the search, and count in no "
            "estimate."
        )
    return " ".join(sentences)

"""The sentences at the top of the report: the answer, and what it is worth."""

import math

from skpure._text import one_line
from skpure._views.caveats import describe_confounding, describe_related
from skpure._views.decision_words import (
    describe_lacking,
    describe_next_cost,
    describe_spending,
)
from skpure._views.everyday import Everyday, name_of
from skpure._views.gate import describe_gate, gate_of
from skpure._views.leaders import Leader
from skpure._views.outlook import describe_next_batch, roughly
from skpure._views.report.decision import against_baseline, is_missed
from skpure._views.report.plates import faulty_wells
from skpure._views.standing import Stage, Standing
from skpure.identifiers._base import run_of

_LONGEST_NAME = 160


def question(standing: Standing, words: Everyday) -> str:
    """What the campaign is to find out."""
    asked, over = words.word(standing.phrases.question), ""
    if found := gate_of(standing):
        asked = (
            f"Is each {words.noun('arm')} no worse than current practice, to within "
            f"{found.margin:,g}"
        )
    if target := run_of(standing.campaign.identifier).setting.target:
        cases = words.count(target.n_cases, "case")
        if target.new_cases:
            cases = f"new {words.noun('case', True)} like these {target.n_cases:,}"
        how = "averaged" if target.weights is None else "as a weighted average"
        over = f", {how} over {cases}"
    return f"{asked}{over}?"


def gate(standing: Standing, words: Everyday) -> str:
    """Yes, no or too close to tell, if that is the question."""
    found = gate_of(standing)
    return words.word(describe_gate(found)) if found else ""


def progress(standing: Standing, words: Everyday) -> str:
    """How many experiments there were, imported ones included."""
    effort, n_cases = standing.effort, standing.effort.n_cases
    n_results = effort.n_pulls + effort.n_observed
    text = f"{words.count(n_results, 'pull')} so far"
    if n_imported := effort.n_observed:
        text += f" ({n_imported:,} imported)" if effort.n_pulls else " (all imported)"
    if n_results:
        text += f", on {words.count(effort.n_arms_measured, 'arm')}"
        if n_gone := effort.n_arms_measured - effort.n_measured_allowed:
            text += f" ({n_gone:,} since excluded)"
        if n_cases and (n_tried := effort.n_cases_measured) < n_cases:
            text += f" and {n_tried:,} of the {words.count(n_cases, 'case')}"
    if effort.n_pending:
        text += f"; {effort.n_pending:,} more under way"
    if n_cases:
        n_cells = (effort.n_arms - effort.n_excluded) * n_cases
        text += f". Trying everything once would take {n_cells:,}"
    decision = standing.decision
    return words.sentences(
        f"{text}.",
        decision.spending and describe_spending(decision.spending),
        describe_lacking(decision) if decision.lacking else None,
        describe_related(standing),
    )


def answer(standing: Standing, words: Everyday) -> str:
    """What the selected arms are expected to give. Empty before any estimate."""
    if not standing.has_estimates or gate_of(standing):
        return ""
    means, finding = standing.selected_means, standing.phrases.finding
    sentences = [words.word(finding)] if finding and not is_missed(standing) else []
    if len(means) == 1 or is_missed(standing):
        (best,) = standing.ranking.top(1)
        sentences.append(f"Expected {words.reward}: {_estimate(best, words)}.")
        sentences.append(f"{_basis(best, standing.effort.n_cases, words)}.")
        sentences.append(_correction(standing, best, words))
    elif len(means):
        ends = dict.fromkeys(map(words.number, (means.min(), means.max())))
        sentences.append(f"Expected {words.reward}: {' to '.join(ends)}.")
    return words.sentences(*sentences)


def cautions(standing: Standing, words: Everyday) -> str:
    """How the plates may have misled."""
    return words.sentences(
        describe_confounding(standing), faulty_wells(standing, words)
    )


def comparison(standing: Standing, words: Everyday) -> str:
    """How the leader compares with the baseline."""
    return words.sentences(_lift(standing, words), against_baseline(standing, words))


def _lift(standing: Standing, words: Everyday) -> str:
    if standing.comparison is None:
        return "No current practice was named to compare with."
    baseline, rival, baseline_leads = standing.comparison
    text = f"Current practice is {one_line(name_of(baseline), _LONGEST_NAME)}"
    if not len(baseline.rewards):
        return f"{text}. It has not been measured yet."
    if rival is None or math.isnan(mean := baseline.estimates["mean"]):
        return f"{text}. There is nothing to compare it with yet."
    text += f", with an expected {words.reward} of {words.number(mean)}."
    lead, subject = rival.estimates, "The best alternative"
    if baseline_leads:
        # With prices or limits, another may have the better reward and still lose.
        beaten = "Nothing found so far looks better."
        text += f" {'It is still the first choice.' if standing.decision else beaten}"
    elif standing.selected.tolist() == [rival.arm]:
        subject = "The answer"
    way, gap = 1 if lead["lift"] >= 0 else -1, words.gap(lead["lift"])
    ends = sorted(way * lead[end] for end in ("lift_lower", "lift_upper"))
    likely = words.span(*ends)
    if not likely and all(map(math.isfinite, ends)):  # both are known exactly
        return f"{text} {subject} is {gap}."
    text += f" {subject} is expected to be {gap}{f' (likely {likely})' * bool(likely)}."
    if standing.guarantee.kind != "none" and len(rival.rewards):
        chance = roughly(lead["p_better"])
        text += f" The estimated chance that it is better is {chance}."
    return text


def outlook(standing: Standing, words: Everyday) -> str:
    """What another batch would buy, or why that is not said."""
    run = run_of(standing.campaign.identifier)
    if standing.violation:
        return "Little, until the contradiction is resolved."
    awaits_proof = standing.stage is Stage.MEASURING and run.method.can_certify
    if standing.guarantee.met and not awaits_proof:
        if is_missed(standing):
            return f"Little. It takes other {words.noun('arm', True)}, or wider limits."
        return "The goal is reached, so no more experiments are needed."
    is_spent = standing.stage in (Stage.OUT_OF_BUDGET, Stage.FINISHED_ON_BUDGET)
    spent = "The budget is used up. " * is_spent
    if not standing.has_model:
        return f"{spent}This campaign's method makes no forecast."
    if batch := standing.next_batch:
        spending = standing.decision.spending
        return spent + words.sentences(
            describe_next_batch(batch, standing.guarantee),
            spending and describe_next_cost(spending, batch.size),
        )
    if standing.stage is Stage.MEASURING:
        return "It is too early to say."
    if is_spent:
        return f"{spent}There is too little to forecast from."
    if run.setting.new_cases:
        return (
            f"Little. To narrow the margin takes more {words.noun('case', True)}, and "
            "not more experiments on these."
        )
    return "The campaign has ended, since a few more would add little."


def _correction(standing: Standing, best: Leader, words: Everyday) -> str:
    if not standing.is_material(shift := standing.shifts.of_arm(best.arm)):
        return ""
    noun, average = standing.shifts.noun, words.number(best.rewards.mean())
    return (
        f"Its results averaged {average}, but on {words.noun(noun, True)} that appear "
        f"to read {words.gap(shift)} than usual. The expected {words.reward} is "
        "corrected for that."
    )


def _basis(best: Leader, n_cases: int | None, words: Everyday) -> str:
    """What was measured of the best arm itself."""
    if not len(best.rewards):
        return "Never measured itself"
    if not n_cases:
        return f"Measured in {words.count(len(best.rewards), 'pull')}"
    if best.n_cases == n_cases:
        return f"Measured on every {words.noun('case')}"
    return f"Measured on {best.n_cases:,} of the {words.count(n_cases, 'case')}"


def _estimate(best: Leader, words: Everyday) -> str:
    mean, low, high = best.interval
    likely = words.span(low, high)
    return words.number(mean) + f" (likely {likely})" * bool(likely)

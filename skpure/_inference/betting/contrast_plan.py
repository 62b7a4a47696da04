"""Choose the pulls and bets of a round under a linear model. Any choice is valid."""

from typing import NamedTuple

import numpy as np

from skpure._inference.betting.advice import Advice
from skpure._inference.betting.bet_sizing import bettor_for, cautious_gaps
from skpure._inference.betting.pacing import Proposal, RoundSizes
from skpure._inference.proof.contrasts import (
    DIRECT,
    RIDGES,
    STANDARD,
    ContrastBets,
    Contrasts,
    LinearClass,
)
from skpure._inference.proof.evidence import NO_CANDIDATE, Evidence
from skpure._inference.proof.goals import Goal
from skpure._inference.random_rounding import round_at_random
from skpure._typing import FloatArray, IntArray

# A round takes this share of the predicted pulls, or of those made if that is less:
# fewer rounds, or fewer pulls spent on a stale advice.
_PACE = 0.2
# A round is fitted by itself, so it takes at least this many pulls a dimension.
_PULLS_PER_DIMENSION = 3
# The leading arms that may be backed: a cheaper proof, or a quicker plan.
_N_CONTENDERS = 5
# A new candidate must be predicted to cost under this share of the present one.
_SWITCH_RATIO = 0.8
# Margins are taken to be at least this multiple of ε. A lower one wastes pulls on near
# ties, and a higher one bets too much on them.
_LEAST_MARGIN = 0.6
# Posterior standard deviations by which a margin is lowered, when planning.
_DOUBT = 0.25
# Log-evidence planned beyond the threshold: a spare round, or spare pulls.
_OVERSHOOT = 0.2
# A bet is at most that which should win this multiple of its deficit. More would be
# no use if it won, and would cost if it lost.
_COVER = 2
# The norm that stands in for the largest of the rivals' needs: exact, or smooth.
_NORM_ORDER = 3
# Bounds on the work of a design: the arms that it may pull, how many of those are the
# most pulled so far, the least need that it heeds as a share of the largest, and steps.
_MAX_SHORTLIST, _N_MOST_PULLED, _LEAST_HEEDED = 500, 50, 1 / 20
_DESIGN_STEPS, _DESIGN_WORK, _DESIGN_TOLERANCE = (3, 16), 3e8, 0.002


class Estimators(NamedTuple):
    """For some rivals: the ridge chosen, its error, and what its bias should cost."""

    ridges: IntArray
    errors: FloatArray
    bias_costs: FloatArray


def plan_contrasts(
    evidence: Evidence,
    model: LinearClass,
    advice: Advice,
    goal: Goal,
    sizes: RoundSizes,
    rng: np.random.Generator,
) -> Proposal[ContrastBets]:
    """Plan the round that follows `evidence`."""
    evidence = _backing_best(evidence, advice, goal)
    shortlist, efforts = np.flatnonzero(goal.allowed), _efforts(evidence, advice, goal)
    hardest = np.argsort(-efforts, kind="stable")[:_MAX_SHORTLIST]
    targets = hardest[efforts[hardest] >= _LEAST_HEEDED * efforts.max()]
    if len(shortlist) > _MAX_SHORTLIST:
        targets = targets[: _MAX_SHORTLIST // 2]
        order = np.argsort(-advice.counts[shortlist], kind="stable")
        favoured = shortlist[order[:_N_MOST_PULLED]]
        fresh = rng.choice(shortlist, _MAX_SHORTLIST - len(targets) - len(favoured))
        shortlist = np.unique(np.r_[evidence.candidates[0], targets, favoured, fresh])
    design, to_go = _design(evidence, model, advice, goal, shortlist, targets)

    spanning = _PULLS_PER_DIMENSION * min(
        model.features.shape[1] + 1, len(shortlist) / 2
    )
    wanted = _PACE * min(to_go, advice.counts.sum())
    counts = np.zeros(len(goal.allowed), np.intp)
    size = sizes.size(max(wanted, sizes.least(to_go), spanning))
    counts[shortlist] = round_at_random(design, size, rng)
    bets = _bets(evidence, model, advice, goal, counts)
    return Proposal(counts, evidence.candidates, bets, to_go)


def _deficits(evidence: Evidence, goal: Goal) -> FloatArray:
    """The log-evidence that each rival lacks, with a little for overshooting."""
    return np.maximum(goal.needed - evidence.totals[0, 0, :, 0], 0) + _OVERSHOOT


def _margins(
    candidate: int, advice: Advice, goal: Goal
) -> tuple[FloatArray, FloatArray]:
    """By how much each arm should fall short of leading by ε, and the sd of that."""
    sds = advice.difference_sds(candidate)
    margins = advice.means[candidate] - advice.means + goal.epsilon
    least = np.maximum(_LEAST_MARGIN * goal.epsilon, sds / 3)
    return np.maximum(margins - _DOUBT * sds, least), sds


def _efforts(evidence: Evidence, advice: Advice, goal: Goal) -> FloatArray:
    """In proportion to each rival's further pulls, if they went as they have so far."""
    margins, sds = _margins(evidence.candidates[0], advice, goal)
    return evidence.standing * _deficits(evidence, goal) * (sds / margins + 1e-9) ** 2


def _backing_best(evidence: Evidence, advice: Advice, goal: Goal) -> Evidence:
    """Of the leading arms, back the one that should be the cheapest to certify."""
    means = np.where(goal.allowed, advice.means, -np.inf)
    close = means >= means.max() - _LEAST_MARGIN * goal.epsilon
    leaders = np.argsort(-means, kind="stable")[: min(_N_CONTENDERS, close.sum())]
    options = [goal.clear(evidence.backing(int(arm))) for arm in leaders]
    costs = [np.linalg.norm(_efforts(e, advice, goal), _NORM_ORDER) for e in options]
    if evidence.has_candidates and close[evidence.candidates[0]]:
        cost = np.linalg.norm(_efforts(evidence, advice, goal), _NORM_ORDER)
        if _SWITCH_RATIO * cost <= min(costs):
            return evidence
    return options[np.argmin(costs)]


def _design(
    evidence: Evidence,
    model: LinearClass,
    advice: Advice,
    goal: Goal,
    shortlist: IntArray,
    targets: IntArray,
) -> tuple[FloatArray, float]:
    """Shares of `shortlist` that soon clear all `targets`, and the pulls that takes."""
    margins = _margins(evidence.candidates[0], advice, goal)[0][targets]
    deficits = _deficits(evidence, goal)[targets]
    design = np.sqrt(
        advice.counts[shortlist] + advice.counts[shortlist].mean() / 4 + 0.1
    )
    rank = np.clip(model.features.shape[1], 1, len(shortlist))
    work = (len(shortlist) + len(targets)) * len(shortlist) * rank
    urgency, tried = np.zeros(len(targets)), []
    for _ in range(int(np.clip(_DESIGN_WORK / work, *_DESIGN_STEPS))):
        design = design / design.sum() + 1e-7
        contrasts = Contrasts(model, evidence.candidates[0], shortlist, design)
        ridges, errors, bias_costs = _estimators(contrasts, advice, targets, margins)
        needs = 2 * deficits * (errors / (margins - bias_costs)) ** 2
        need = np.linalg.norm(needs, _NORM_ORDER)
        tried.append((need, design, float(needs.max())))
        if len(tried) > 1 and abs(need / tried[-2][0] - 1) < _DESIGN_TOLERANCE:
            break
        # Follow the norm's slope. Averaging with earlier steps stops it swinging.
        urgency = urgency / 2 + (needs / need) ** _NORM_ORDER
        weights = contrasts.weights(targets, ridges) / errors[:, None]
        slopes = urgency @ (weights / design) ** 2
        design = design * (slopes / (slopes.max() or 1) + 1e-12)
    return min(tried, key=lambda step: step[0])[1:]


def _estimators(
    contrasts: Contrasts, advice: Advice, rivals: IntArray, margins: FloatArray
) -> Estimators:
    """For each rival, the estimator under which its evidence should grow fastest."""
    model, penalties = contrasts.model, contrasts.top * RIDGES
    inverse = 1 / (contrasts.values[:, None] + penalties)
    leads = advice.means - advice.means[contrasts.candidate]
    fits = (leads[contrasts.arms] @ contrasts.loadings)[:, None] * inverse
    variances = np.full(len(leads), np.inf)
    variances[contrasts.arms] = 1 / contrasts.counts
    chosen = Estimators(np.zeros(len(rivals), np.uint8), *np.zeros((2, len(rivals))))
    for block in contrasts.blocks(len(rivals)):
        arms, margin = rivals[block], margins[block]
        differences = contrasts.differences(arms)
        along = differences @ contrasts.axes
        across = ((differences - along @ contrasts.axes.T) ** 2).sum(axis=1)
        errors = np.sqrt(along**2 @ (contrasts.values[:, None] * inverse**2))
        errors = np.maximum(model.noise * errors, 1e-6 * margin[:, None])
        biases = np.sqrt(across[:, None] + along**2 @ (penalties * inverse) ** 2)
        # A bet pays for the worst bias, and again for the shrinkage that does occur.
        shrinkage = along @ fits - leads[arms, None]
        bias_costs = biases + shrinkage.clip(-biases / 2, biases)
        edges = margin[:, None] - bias_costs - 3 * model.slack
        ridges = (edges / errors).argmax(axis=1)
        picks = np.arange(len(arms)), ridges
        error, bias_cost = errors[picks], bias_costs[picks]
        if model.slack:
            weights = contrasts.weights(arms, ridges)
            bias = biases[picks] + contrasts.slack_bias(arms, weights)
            bias_cost = bias + shrinkage[picks].clip(-bias / 2, bias)
        own = model.noise * np.sqrt(variances[arms] + variances[contrasts.candidate])
        direct = np.isfinite(own) & (margin / own > (margin - bias_cost) / error)
        chosen.ridges[block] = np.where(direct, DIRECT, ridges)
        chosen.errors[block] = np.where(direct, own, error)
        chosen.bias_costs[block] = np.where(direct, 0, bias_cost)
    return chosen


def _bets(
    evidence: Evidence,
    model: LinearClass,
    advice: Advice,
    goal: Goal,
    counts: IntArray,
) -> ContrastBets:
    """Bet against every rival that this or another candidate has yet to clear."""
    a, epsilon, arms = evidence.candidates[0], goal.epsilon, np.flatnonzero(counts)
    lasting = evidence.backing(NO_CANDIDATE).kept[0, :, 0]
    rivals = np.flatnonzero(goal.allowed & (lasting < goal.needed))
    rivals = rivals[rivals != a]
    margins = cautious_gaps(
        advice.means[a] - advice.means[rivals] + epsilon,
        advice.difference_sds(a)[rivals],
        _LEAST_MARGIN * epsilon,
    )
    contrasts = Contrasts(model, a, arms, 1.0 * counts[arms])
    ridges, errors, bias_costs = _estimators(contrasts, advice, rivals, margins)
    enough = np.sqrt(2 * _COVER * _deficits(evidence, goal)[rivals])
    bettor = bettor_for(STANDARD)
    if_bad, if_good = (
        bettor.stakes(np.clip((gaps - bias_costs) / errors, 0, enough), gaps)
        for gaps in (margins, margins - epsilon)
    )
    placed = if_bad > 0
    return ContrastBets(rivals[placed], ridges[placed], if_bad[placed], if_good[placed])

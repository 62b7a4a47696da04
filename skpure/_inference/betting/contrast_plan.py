"""Choose the pulls and bets of a round under a linear model. Any choice is valid."""

from typing import NamedTuple

import numpy as np

from skpure._inference.betting.advice import Forecast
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
# fewer rounds, or fewer pulls spent on a stale forecast.
_PACE = 0.2
# A round is fitted by itself, so it takes at least this many pulls a dimension.
_PULLS_PER_DIMENSION = 3
# The leading arms that may be backed: a cheaper proof, or a quicker plan.
_N_CONTENDERS = 5
# A new candidate must be predicted to cost under this share of the present one.
_LOYALTY = 0.8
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
_MAX_FIELD, _N_MOST_PULLED, _LEAST_HEEDED = 500, 50, 1 / 20
_DESIGN_STEPS, _DESIGN_WORK, _DESIGN_TOLERANCE = (3, 16), 3e8, 0.002


class Estimators(NamedTuple):
    """For some rivals: the ridge chosen, its error, and what its bias should cost."""

    ridges: IntArray
    errors: FloatArray
    bias_costs: FloatArray


def plan_contrasts(
    evidence: Evidence,
    model: LinearClass,
    forecast: Forecast,
    goal: Goal,
    sizes: RoundSizes,
    rng: np.random.Generator,
) -> Proposal[ContrastBets]:
    """Plan the round that follows `evidence`."""
    evidence = _backing_best(evidence, forecast, goal)
    field, efforts = np.flatnonzero(goal.allowed), _efforts(evidence, forecast, goal)
    hardest = np.argsort(-efforts, kind="stable")[:_MAX_FIELD]
    targets = hardest[efforts[hardest] >= _LEAST_HEEDED * efforts.max()]
    if len(field) > _MAX_FIELD:
        targets = targets[: _MAX_FIELD // 2]
        order = np.argsort(-forecast.counts[field], kind="stable")
        favoured = field[order[:_N_MOST_PULLED]]
        fresh = rng.choice(field, _MAX_FIELD - len(targets) - len(favoured))
        field = np.unique(np.r_[evidence.candidates[0], targets, favoured, fresh])
    design, to_go = _design(evidence, model, forecast, goal, field, targets)

    spanning = _PULLS_PER_DIMENSION * min(model.features.shape[1] + 1, len(field) / 2)
    wanted = _PACE * min(to_go, forecast.counts.sum())
    counts = np.zeros(len(goal.allowed), np.intp)
    size = sizes.size(max(wanted, sizes.least(to_go), spanning))
    counts[field] = round_at_random(design, size, rng)
    bets = _bets(evidence, model, forecast, goal, counts)
    return Proposal(counts, evidence.candidates, bets, to_go)


def _deficits(evidence: Evidence, goal: Goal) -> FloatArray:
    """The log-evidence that each rival lacks, with a little for overshooting."""
    return np.maximum(goal.threshold - evidence.totals[0, 0, :, 0], 0) + _OVERSHOOT


def _margins(
    candidate: int, forecast: Forecast, goal: Goal
) -> tuple[FloatArray, FloatArray]:
    """By how much each arm should fall short of leading by ε, and the sd of that."""
    sds = forecast.difference_sds(candidate)
    margins = forecast.means[candidate] - forecast.means + goal.epsilon
    least = np.maximum(_LEAST_MARGIN * goal.epsilon, sds / 3)
    return np.maximum(margins - _DOUBT * sds, least), sds


def _efforts(evidence: Evidence, forecast: Forecast, goal: Goal) -> FloatArray:
    """In proportion to each rival's further pulls, if they went as they have so far."""
    margins, sds = _margins(evidence.candidates[0], forecast, goal)
    return evidence.standing * _deficits(evidence, goal) * (sds / margins + 1e-9) ** 2


def _backing_best(evidence: Evidence, forecast: Forecast, goal: Goal) -> Evidence:
    """Of the leading arms, back the one that should be the cheapest to certify."""
    means = np.where(goal.allowed, forecast.means, -np.inf)
    close = means >= means.max() - _LEAST_MARGIN * goal.epsilon
    leaders = np.argsort(-means, kind="stable")[: min(_N_CONTENDERS, close.sum())]
    options = [goal.clear(evidence.backing(int(arm))) for arm in leaders]
    costs = [np.linalg.norm(_efforts(e, forecast, goal), _NORM_ORDER) for e in options]
    if evidence.has_candidates and close[evidence.candidates[0]]:
        cost = np.linalg.norm(_efforts(evidence, forecast, goal), _NORM_ORDER)
        if _LOYALTY * cost <= min(costs):
            return evidence
    return options[np.argmin(costs)]


def _design(
    evidence: Evidence,
    model: LinearClass,
    forecast: Forecast,
    goal: Goal,
    field: IntArray,
    targets: IntArray,
) -> tuple[FloatArray, float]:
    """Shares of `field` that soon clear all `targets`, and the pulls that takes."""
    margins = _margins(evidence.candidates[0], forecast, goal)[0][targets]
    deficits = _deficits(evidence, goal)[targets]
    design = np.sqrt(forecast.counts[field] + forecast.counts[field].mean() / 4 + 0.1)
    rank = np.clip(model.features.shape[1], 1, len(field))
    work = (len(field) + len(targets)) * len(field) * rank
    urgency, tried = np.zeros(len(targets)), []
    for _ in range(int(np.clip(_DESIGN_WORK / work, *_DESIGN_STEPS))):
        design = design / design.sum() + 1e-7
        contrasts = Contrasts(model, evidence.candidates[0], field, design)
        ridges, errors, bias_costs = _estimators(contrasts, forecast, targets, margins)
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
    contrasts: Contrasts, forecast: Forecast, rivals: IntArray, margins: FloatArray
) -> Estimators:
    """For each rival, the estimator under which its evidence should grow fastest."""
    model, penalties = contrasts.model, contrasts.top * RIDGES
    inverse = 1 / (contrasts.values[:, None] + penalties)
    leads = forecast.means - forecast.means[contrasts.candidate]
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
    forecast: Forecast,
    goal: Goal,
    counts: IntArray,
) -> ContrastBets:
    """Bet against every rival that this or another candidate has yet to clear."""
    a, epsilon, arms = evidence.candidates[0], goal.epsilon, np.flatnonzero(counts)
    lasting = evidence.backing(NO_CANDIDATE).kept[0, :, 0]
    rivals = np.flatnonzero(goal.allowed & (lasting < goal.threshold))
    rivals = rivals[rivals != a]
    margins = cautious_gaps(
        forecast.means[a] - forecast.means[rivals] + epsilon,
        forecast.difference_sds(a)[rivals],
        _LEAST_MARGIN * epsilon,
    )
    contrasts = Contrasts(model, a, arms, 1.0 * counts[arms])
    ridges, errors, bias_costs = _estimators(contrasts, forecast, rivals, margins)
    enough = np.sqrt(2 * _COVER * _deficits(evidence, goal)[rivals])
    bettor = bettor_for(STANDARD)
    if_bad, if_good = (
        bettor.stakes(np.clip((gaps - bias_costs) / errors, 0, enough), gaps)
        for gaps in (margins, margins - epsilon)
    )
    placed = if_bad > 0
    return ContrastBets(rivals[placed], ridges[placed], if_bad[placed], if_good[placed])

"""Prove a limit, a preference or a front, from ceilings and floors on the means."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast

import numpy as np

from skpure._inference.betting.advice import Advice
from skpure._inference.betting.bet_sizing import PullProspects
from skpure._inference.betting.decision_plan import Gauge, allot, choose_targets
from skpure._inference.model.posterior import Posterior
from skpure._inference.proof.betting import game_for
from skpure._inference.proof.ceilings import (
    Ceilings,
    Lines,
    Wagers,
    bounds_of,
    lines_of_pulls,
)
from skpure._inference.proof.decisions import Side, Terms
from skpure._inference.proof.settling import exact_means
from skpure._inference.question import WithinLimits
from skpure._inference.tally import Sample
from skpure._messages import Message, join
from skpure._methods.estimates import ModelState
from skpure._methods.proofs.base import Brief, Conclusion, Offer, Prover
from skpure._methods.proofs.first_look import noise_for_bets
from skpure._run.assumptions import noise_assumptions, noise_doubts
from skpure._run.budget import prices_of
from skpure._run.facts import Facts
from skpure._run.records import Claim, Deferred, Limits, Notes, Plan
from skpure._run.slips import find_overshoot
from skpure._typing import FloatArray

P = TypeVar("P", bound=Posterior)

_LACKING = Message(
    "whether and when a reading came was unrelated to all that its <pull> measured"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class CeilingPlan(Plan):
    """A round of bets on each side."""

    noises: FloatArray  # that each side's bets allow for
    wagers: Deferred[tuple[Wagers, ...]]


class DecisionProof(Prover[P, Ceilings]):
    """Keeps an account for each side, and asks the `Terms` what their bounds prove."""

    @abstractmethod
    def certain(self, facts: Facts) -> FloatArray:
        """What each arm's mean reward is at most, without any bet."""

    @abstractmethod
    def lines(self, facts: Facts, plan: Plan, side: int, sign: int) -> Lines | None:
        """A round's bets on one side, whose readings are the rewards of `facts`."""

    def obstacle(self, facts: Facts) -> Message | None:
        for name in facts.setting.question.decisive:
            if overshoot := find_overshoot(facts.of_outcome(name)):
                return Message("In the outcome {!r}: {}", name, overshoot)
        return None

    def begin(
        self, facts: Facts, earlier: Sequence[Ceilings] = ()
    ) -> tuple[Ceilings, ...]:
        blank = Ceilings.blank(facts.setting.n_arms)
        kept = tuple(replace(blank, passed=account.passed) for account in earlier)
        return kept or (blank,) * len(sides_of(facts))

    def settle(
        self, accounts: tuple[Ceilings, ...], facts: Facts, plan: Plan, rewards: Sample
    ) -> tuple[Ceilings, ...]:
        def settled(index: int, side: Side) -> Ceilings:
            account, own = accounts[index], readings_on(side, facts)
            if not _is_one_table(facts):  # step D7
                readings, rounds = own.ledger.reward, own.ledger.round
                readings[account.passed], number = np.nan, facts.plans.index(plan) + 1
                if np.isfinite(readings[rounds == number]).any():
                    is_passed = facts.is_pull & (rounds < number) & np.isnan(readings)
                    passed = np.union1d(account.passed, np.flatnonzero(is_passed))
                    account = replace(account, passed=passed)
            lines = self.lines(own, plan, index, side.sign)
            return account.after(lines, side.needed) if lines else account

        return tuple(settled(*each) for each in enumerate(sides_of(facts)))

    def bounds(self, accounts: Sequence[Ceilings], facts: Facts) -> FloatArray:
        """The ceilings on each side."""
        certain = [self.certain(facts_of(side, facts)) for side in sides_of(facts)]
        return bounds_of(accounts, np.array(certain))

    def conclude(
        self, accounts: Sequence[Ceilings], facts: Facts, estimates: ModelState
    ) -> Conclusion:
        terms, bounds = terms_of(facts), self.bounds(accounts, facts)
        means = _between(np.array([*_estimates(estimates, facts)]), bounds)
        if (answer := terms.answer(bounds, means)) is None:
            return Conclusion(terms.standing(bounds))
        nearest_miss = None if answer.size else int(terms.slack(means).argmax())
        return Conclusion(np.zeros(len(terms.allowed), bool), answer, nearest_miss)

    def claim(self, best_arm: int, facts: Facts) -> Claim:
        clauses, doubts = [], []
        for name in facts.setting.question.decisive:
            own = facts.of_outcome(name)
            # What befell the pulls is said once, with the reward's assumptions.
            tidy = replace(own, notes=Notes(cells_differ=own.notes.cells_differ))
            skips = not (_is_one_table(own) or own.setting.noise == 0)
            parts = join(", and ", [*noise_assumptions(tidy), *[_LACKING] * skips])
            clauses.append(Message("in the outcome {!r}, {}", name, parts))
            doubts += [
                Message("In the outcome {!r}: {}", name, doubt)
                for doubt in (*noise_doubts(own), find_overshoot(own))
                if doubt
            ]
        return Claim(facts.setting.epsilon, tuple(clauses), tuple(doubts))


class PullDecisionProof(DecisionProof[Posterior]):
    """Every independent pull carries a bet on each side."""

    def fewest_pulls(self, facts: Facts) -> int:
        return facts.n_allowed * (1 if _is_noiseless(facts) else 2)

    def first_look(
        self, facts: Facts, limits: Limits, rng: np.random.Generator
    ) -> Plan | None:
        if _is_noiseless(facts) and limits.budget >= self.fewest_pulls(facts):
            return None
        return super().first_look(facts, limits, rng)

    def certain(self, facts: Facts) -> FloatArray:
        setting = facts.setting
        if setting.noise != 0:
            return np.full(setting.n_arms, setting.ends[1])
        means = exact_means(facts.select(facts.is_pull), facts.allowed)
        return np.where(np.isnan(means), setting.ends[1], means)

    def advice(
        self, posterior: Posterior, facts: Facts, rng: np.random.Generator
    ) -> Advice:
        """All that the planner is told of one outcome, right or wrong."""
        return Advice.of(posterior, facts.sample(), rng)

    def offer(self, posterior: Posterior, brief: Brief[Ceilings]) -> Offer | None:
        facts, rng, gauges, noises = brief.facts, brief.rng, [], []
        bounds, models = self.bounds(brief.accounts, facts), models_of(posterior, facts)
        advice = {name: self.advice(*model, rng) for name, model in models.items()}
        for index, side in enumerate(sides_of(facts)):
            own, told = facts_of(side, facts), advice[side.name]
            noises.append(noise_for_bets(models[side.name][0], own))
            gauge = gauge_of(brief, bounds, index, told.means, told.sds)
            if own.setting.noise == 0:
                gauges.append(gauge._replace(n_left=own.count_by_arm(own.is_pull) == 0))
                continue
            game = game_for(*models[side.name][1].setting.ends, noises[-1])
            prospects = PullProspects.of(game, told.tally, len(told.means))
            facing = prospects if side.sign > 0 else prospects.mirrored()
            gauges.append(gauge._replace(prospects=facing, top=facing.bettor.high))
        heights, needs = choose_targets(terms_of(facts), gauges, prices_of(facts))
        n_left = np.where(facts.allowed, [gauge.n_left for gauge in gauges], 0.0)
        if not (needs := np.minimum(needs, n_left).max(axis=0)).any():
            return None
        n_left, made = n_left.max(axis=0), advice[None].counts
        counts = allot(needs, made, n_left, brief.reserved, brief.sizes, rng)
        wagers = tuple(
            Wagers(*gauge.wagers(own, counts))
            for gauge, own in zip(gauges, heights, strict=True)
        )
        plan = CeilingPlan.of_counts(
            counts, "ceilings", noises=np.array(noises), wagers=Deferred.of(wagers)
        )
        return Offer(plan, float(needs.sum()))

    def lines(self, facts: Facts, plan: Plan, side: int, sign: int) -> Lines | None:
        if not isinstance(plan, CeilingPlan):
            return None
        game = game_for(*facts.setting.ends, plan.noises[side])
        told = facts.rewards_of(facts.plans.index(plan) + 1)
        return lines_of_pulls(game, plan.arms, plan.wagers.value[side], told)


def terms_of(facts: Facts) -> Terms:
    """What a right answer is."""
    return Terms.of(facts.setting.question, facts.setting.epsilon, facts.allowed)


def sides_of(facts: Facts) -> list[Side]:
    """The sides of the present proof."""
    return terms_of(facts).sides(facts.setting.delta, facts.notes.n_restarts)


def facts_of(side: Side, facts: Facts) -> Facts:
    """The run as if a side's readings were its rewards. Pulls without one are void."""
    own = facts if side.name is None else facts.of_outcome(side.name)
    if side.sign > 0:
        return own
    (low, high), sign = own.setting.ends, -own.setting.sign
    return replace(own, setting=replace(own.setting, sign=sign, low=-high, high=-low))


def readings_on(side: Side, facts: Facts) -> Facts:
    """As `facts_of`, but with every pull, and NaN for a reading that it lacks."""
    own = facts_of(side, facts)
    ledger = replace(facts.ledger, reward=own.ledger.reward.copy())
    return replace(own, ledger=ledger)


def models_of(posterior: P, facts: Facts) -> dict[str | None, tuple[P, Facts]]:
    """The posterior and the facts of the reward, and of each outcome with a limit."""
    question = facts.setting.question
    assert isinstance(question, WithinLimits)
    return {None: (posterior, facts)} | {
        name: (cast("P", question.seconds.beliefs.get(name)), facts.of_outcome(name))
        for name in question.decisive
    }


def gauge_of(
    brief: Brief[Ceilings],
    bounds: FloatArray,
    index: int,
    means: FloatArray,
    sds: FloatArray,
) -> Gauge:
    """A side on which no bet can be made, from what is believed of its outcome."""
    terms, side = terms_of(brief.facts), sides_of(brief.facts)[index]
    ceilings, floors = bounds[index], -bounds[index ^ 1]
    return Gauge(
        brief.accounts[index],
        side.needed,
        terms.limits[index // 2 - 1].epsilon if side.name else terms.epsilon,
        ceilings,
        np.clip(side.sign * means, floors, ceilings),
        np.minimum(sds, ceilings - floors),
        n_left=np.full(len(means), np.inf),
        prospects=None,
        top=np.inf,
    )


def _estimates(state: ModelState, facts: Facts) -> Iterator[FloatArray]:
    outcomes = dict(zip(facts.setting.outcomes, state.outcomes, strict=True))
    for name, sign, _ in sides_of(facts):
        if name is None:
            yield sign * state.means
        else:
            yield sign * facts.setting.of_outcome(name).sign * outcomes[name][0]


def _between(means: FloatArray, bounds: FloatArray) -> FloatArray:
    """Estimates within their bounds. One that is missing is as high as it may be."""
    return np.maximum(np.fmin(means, bounds), -bounds[np.arange(len(bounds)) ^ 1])


def _is_one_table(facts: Facts) -> bool:
    return bool(facts.setting.target) and facts.target.is_one_table


def _is_noiseless(facts: Facts) -> bool:
    return all(facts_of(side, facts).setting.noise == 0 for side in sides_of(facts))

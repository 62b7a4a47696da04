"""The proof that takes means to be close to a linear function of norm at most C."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skpure._inference.betting.advice import Advice
from skpure._inference.betting.contrast_plan import plan_contrasts
from skpure._inference.betting.linear_advice import linear_advice
from skpure._inference.model.posterior import Posterior
from skpure._inference.proof.contrasts import ContrastBets, LinearClass
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.settling import settle_contrasts
from skpure._inference.proof.truncation import linear_error
from skpure._inference.tally import Sample
from skpure._messages import Message, Option
from skpure._methods.audit import Linearity, vacuous_norm
from skpure._methods.clauses import (
    bounded_linear_clause,
    equal_rows_clauses,
    twins,
    unpulled_scope,
)
from skpure._methods.components import Components, most_columns
from skpure._methods.proofs.base import Brief, Offer, Proof, goals_of
from skpure._methods.proofs.first_look import noise_for_bets
from skpure._rows import distinct_rows
from skpure._run.facts import Facts
from skpure._run.records import Claim, Deferred, Plan, Setting
from skpure._typing import FloatArray, IntArray, Matrix
from skpure._warn import warn
from skpure.exceptions import TruncationWarning

MAX_VALUES = 50_000_000
# Features that may miss a mean by more than this share of ε hardly help to compare.
_USEFUL_SLACK = 1 / 2


@dataclass(frozen=True, eq=False, kw_only=True)
class ContrastPlan(Plan):
    """A round of bets on each rival's lead over the candidate."""

    candidate: int
    noise: float
    bets: Deferred[ContrastBets]


@dataclass(eq=False, kw_only=True)
class ContrastProof(Proof[Posterior]):
    """Each mean is within `slack` of a linear function of its row of `points`."""

    C: float
    misspecification: float
    slack: float
    points: Deferred[FloatArray]
    point_of: IntArray  # equal for arms with equal rows
    objection: str | None = None  # to a C that assumes the answer

    @classmethod
    def of(
        cls, Z: Matrix, lost: float, C: float, misspecification: float, setting: Setting
    ) -> Self:
        """State that of `Z`, from whose rows an embedding has `lost` some norm."""
        _check_size(Z)
        kept = Components.of(Z, lost, C, setting)
        points = kept.points.value
        if (missed := C * (kept.residual - lost)) > _USEFUL_SLACK * setting.epsilon:
            warn(
                Message(
                    "The features could not be kept whole. The {:,} components that "
                    "stay may miss a mean by {:.3g} at {}, against {}, so the proof "
                    "may have to pull every arm. Use fewer features, no `C`, or "
                    "`method='BayesianIdentifier'`.",
                    *(points.shape[1], missed),
                    *(Option("C", C), Option("epsilon", setting.epsilon)),
                ),
                TruncationWarning,
            )
        return cls(
            C=C,
            misspecification=misspecification,
            slack=linear_error(C, kept.residual, misspecification),
            points=Deferred.of(points[kept.point_of]),
            point_of=kept.point_of,
            objection=vacuous_norm(C, kept.diameter(), setting.epsilon),
        )

    def fewest_pulls(self, facts: Facts) -> int:
        return 1

    def advice(
        self, posterior: Posterior, facts: Facts, rng: np.random.Generator
    ) -> Advice:
        """The model's advice, or a linear one's if the bets will rely on features."""
        advice = Advice.of(posterior, facts.sample(), rng)
        if self.slack > _USEFUL_SLACK * facts.setting.epsilon:
            return advice
        noise = noise_for_bets(posterior, facts)
        return linear_advice(advice, self._linear_class(noise))

    def offer(self, posterior: Posterior, brief: Brief) -> Offer:
        (evidence,), facts, sizes, _, rng = brief
        noise = noise_for_bets(posterior, facts)
        model, (goal,) = self._linear_class(noise), goals_of(facts)
        advice = self.advice(posterior, facts, rng)
        counts, (candidate,), bets, pulls_to_go = plan_contrasts(
            evidence, model, advice, goal, sizes, rng
        )
        plan = ContrastPlan.of_counts(
            counts,
            "contrasts",
            candidate=candidate,
            noise=noise,
            bets=Deferred.of(bets),
        )
        return Offer(plan, pulls_to_go)

    def settle(
        self, accounts: tuple[Evidence, ...], facts: Facts, plan: Plan, rewards: Sample
    ) -> tuple[Evidence, ...]:
        if not isinstance(plan, ContrastPlan):
            return accounts
        model, (goal,) = self._linear_class(plan.noise), goals_of(facts)
        evidence = settle_contrasts(
            accounts[0], goal, model, plan.candidate, plan.bets.value, rewards
        )
        return (evidence,)

    def claim(self, best_arm: int, facts: Facts) -> Claim:
        linear = bounded_linear_clause(self.C, self.misspecification)
        equal = twins(best_arm, self.point_of, facts.allowed)
        claim = Claim(facts.setting.epsilon, (linear,), scope=unpulled_scope(facts))
        if self.slack:
            return claim
        if len(equal) == facts.n_allowed:
            doubt = Message(
                "All rows are equal, so no <arms> were compared; without `C` they are."
            )
            return claim._replace(doubts=(doubt,), calibrated=False)
        return claim._replace(assumptions=(linear, *equal_rows_clauses(equal)))

    def linearity(self, arms: IntArray) -> Linearity:
        return Linearity(self.points.value[arms], self.C, self.slack)

    def _linear_class(self, noise: float) -> LinearClass:
        return LinearClass(self.C * self.points.value, self.slack, noise)


def _check_size(Z: Matrix) -> None:
    n_arms, n_columns = Z.shape[0], most_columns(Z, len(distinct_rows(Z)[0]))
    if n_columns > (most := MAX_VALUES // n_arms):
        raise ValueError(
            Message(
                "With `C`, arms times dimensions may be at most {:,}; got {:,} times "
                "{:,}. Filter the pool, pass embedding=SVDEmbedding(n_components={}) "
                "or fewer, or use `method='BayesianIdentifier'`.",
                *(MAX_VALUES, n_arms, n_columns, most),
            )
        )

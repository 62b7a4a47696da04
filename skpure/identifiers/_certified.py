"""Search with a model, then prove the answer with e-processes."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skpure._inference.planning.forecast import Forecast
from skpure._inference.planning.linear_forecast import linear_forecast
from skpure._inference.planning.random_rounding import round_at_random
from skpure._inference.planning.rounds import FEW_PULLS, RoundSizes
from skpure._inference.proof.evidence import NO_CANDIDATE
from skpure._inference.tally import Sample
from skpure._typing import Matrix, Seed
from skpure._validation import check_number
from skpure._warn import warn
from skpure.identifiers._assumptions import find_violation, noise_doubts
from skpure.identifiers._audit import (
    ENOUGH_REPEATS,
    add_misfit,
    earlier_samples,
    plan_audit,
    probe_random_arms,
)
from skpure.identifiers._certified_linear import linear_claim, linear_features
from skpure.identifiers._certified_proofs import (
    PROOFS,
    BettingProof,
    CertifiedState,
    ContrastProof,
    ExactProof,
    Proof,
)
from skpure.identifiers._docs import document_common
from skpure.identifiers._modelled import ModelledIdentifier
from skpure.identifiers._records import Claim, Plan

MAX_ARMS_WITHOUT_C = 250_000
_PILOT_PULLS = (20, 96)


@document_common
class CertifiedIdentifier(ModelledIdentifier[CertifiedState]):
    """Find an ε-good arm with a model, and prove it without trusting the model.

    The model of :class:`BayesianIdentifier` proposes a candidate, and chooses the
    pulls and the bets against each rival. The certificate rests on the bets'
    winnings alone, so a bad model costs pulls and never correctness. Until the proof
    is complete, or if the budget ends first, the guarantee is the model's estimate.

    One round is open at a time, and its size is a multiple of the `n` in the
    ``ask(n)`` that opens it. Read more, and the proof, in :doc:`/certified`.

    Parameters
    ----------
    C : float or None, default=None
        None assumes nothing about the features, and needs a few pulls of every arm.
        A number states that the mean reward is a constant plus a linear function of
        the features whose coefficients have norm at most `C`. Rivals can then be
        ruled out without being pulled.
    misspecification : float, default=0.0
        How far any arm's mean may be from that function, in units of reward.
    {audit}
    {common_parameters}
    {embedding}

    Attributes
    ----------
    {common_attributes}

    See Also
    --------
    BayesianIdentifier : Stops sooner, on the model's word.

    Examples
    --------
    >>> import numpy as np
    >>> from skpure import CertifiedIdentifier
    >>> from skpure.oracles import BernoulliOracle
    >>> dose = np.linspace(0, 1, 30)[:, None]
    >>> oracle = BernoulliOracle(0.8 * np.sin(3 * dose[:, 0]), random_state=0)
    >>> finder = CertifiedIdentifier(epsilon=0.1, random_state=0).fit(dose, oracle)
    >>> bool(oracle.means[finder.best_arm_] > 0.7), finder.guarantee_.kind
    (True, 'certified')
    """

    _state_class = CertifiedState

    def __init__(
        self,
        *,
        C: float | None = None,
        misspecification: float = 0.0,
        audit: bool = True,
        epsilon: float = 0.1,
        delta: float = 0.05,
        noise: float | None = None,
        reward_range: tuple[float, float] | None = None,
        greater_is_better: bool = True,
        max_pulls: int | None = None,
        embedding: Any = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            epsilon=epsilon,
            delta=delta,
            noise=noise,
            reward_range=reward_range,
            greater_is_better=greater_is_better,
            max_pulls=max_pulls,
            random_state=random_state,
            verbose=verbose,
        )
        self.C = C
        self.misspecification = misspecification
        self.audit = audit
        self.embedding = embedding

    @property
    def _proof(self) -> Proof:
        return PROOFS[self._run.features["proof"]](self._run)

    def _prepare(self, X: Matrix) -> dict[str, Any]:
        setting = self._run.setting
        if isinstance(self.C, str):
            raise ValueError(f"C must be a positive number or None; got {self.C!r}.")
        C = None if self.C is None else check_number(self.C, "C")
        slack = check_number(self.misspecification, "misspecification", allow_zero=True)
        if C is None and setting.n_arms > MAX_ARMS_WITHOUT_C:
            raise ValueError(
                f"CertifiedIdentifier(C=None) takes at most {MAX_ARMS_WITHOUT_C:,} "
                f"arms; got {setting.n_arms:,}. Give C, filter the pool, or use "
                "BayesianIdentifier."
            )
        features = super()._prepare(X)
        features.update(C=C, proof="levels", audit=False)
        if C is not None:
            features |= linear_features(self._run, features, C, slack)
            features.update(proof="contrasts", audit=bool(self.audit))
        # Without noise the features save pulls only if there are many more arms.
        if setting.noise == 0 and (
            C is None or setting.n_arms <= 60 + 10 * features["points"].shape[1]
        ):
            features.update(proof="exact", audit=False, violation=None)
        return features

    def _start(self, X: Matrix, y: Any) -> None:
        super()._start(X, y)
        fewest, run = self._proof.fewest_pulls(), self._run
        if self._budget < fewest and not run.state.finished and run.n_allowed > 1:
            warn(
                f"A certificate for {run.n_allowed:,} arms needs {fewest:,} pulls or "
                f"more, and max_pulls is {self._budget:,}. The run will search, and "
                "its guarantee will be an estimate at best. Raise max_pulls, give C, "
                "or use BayesianIdentifier.",
                ConvergenceWarning,
            )

    def _initial_state(self) -> CertifiedState:
        run, setting = self._run, self._run.setting
        state = CertifiedState(**self._blank_estimates(), **self._proof.opening())
        state.violation = run.features.get("violation")
        if setting.width is not None and setting.width <= setting.epsilon:
            state.candidate = state.best_arm
            state.cleared[:] = True
        for sample in earlier_samples(run):
            self._audit(state, sample)
        return state

    def _restart_proof(self, state: CertifiedState) -> CertifiedState:
        passed_audit = state.audited and not state.violation
        return replace(self._initial_state(), audited=passed_audit)

    def _rewind_proof(self, state: CertifiedState) -> CertifiedState:
        return replace(self._initial_state(), audited=state.audited)

    def _plan_round(self, n: int | None, rng: np.random.Generator) -> Plan:
        run, proof = self._run, self._proof
        n_rounds = len(run.plans) - run.notes.proof_start
        room = RoundSizes(n or 1, self._pulls_left, self.n_pulls_, n_rounds)
        hopeless = run.state.abandoned or self._budget < proof.fewest_pulls()
        if isinstance(proof, ExactProof) and not hopeless:
            return proof.plan(room)
        if opening := self._plan_opening(room, rng):
            return opening
        if isinstance(proof, BettingProof) and not hopeless:
            noise = self._noise()
            proposal = proof.propose(self._forecast(rng), noise, room, rng)
            # The end of a budget that the proof will outrun is better spent searching.
            ending = self.max_pulls is not None and room.left < self._budget / 2
            if not (ending and proposal.pulls_to_go > 3 * room.left):
                return proof.freeze(proposal, noise)
        return self._plan_search(room, rng)

    def _forecast(self, rng: np.random.Generator) -> Forecast:
        """All that the proof is told by the model, right or wrong."""
        run, proof = self._run, self._proof
        forecast = Forecast.of(self._posterior(), run.sample(), rng)
        if isinstance(proof, ContrastProof) and proof.is_nearly_linear:
            return linear_forecast(forecast, proof.model(self._noise()))
        return forecast

    def _plan_opening(self, room: RoundSizes, rng: np.random.Generator) -> Plan | None:
        """Pulls that give no evidence: the audit, or the model's first look."""
        run, state = self._run, self._run.state
        tally, plan = run.sample().tally(), None
        if run.setting.noise is None:
            if not room.spent and tally.n_repeats < ENOUGH_REPEATS:
                repeats = max(4, 1 + ENOUGH_REPEATS / run.n_allowed)
                plan = probe_random_arms(run, repeats, room.left // 2, rng, "search")
        elif run.features["audit"] and not (
            state.audited or self._violation or noise_doubts(run)
        ):
            plan = plan_audit(run, room.left, rng)
        if plan is not None:
            counts = round_at_random(plan.counts, room.size(plan.counts.sum()), rng)
            return Plan(plan.arms[counts > 0], counts[counts > 0], plan.data)
        if tally.counts.sum() >= _PILOT_PULLS[0] or room.spent:
            return None
        n_arms = int(np.clip(run.n_allowed // 2, *_PILOT_PULLS))
        # A stated noise can only be tested on pulls that are repeated within a round.
        tested = bool(run.setting.noise) and not run.setting.noise_is_from_range
        size = room.size(min(n_arms + tested * ENOUGH_REPEATS / 2, room.left / 4))
        arms = rng.permutation(np.flatnonzero(run.allowed))
        if tested:
            arms = arms[: max(n_arms, size // 2)]
        return Plan.from_counts(np.bincount(np.resize(arms, size)), kind="search")

    def _plan_search(self, room: RoundSizes, rng: np.random.Generator) -> Plan:
        """Pull as BayesianIdentifier would, for want of a proof to pursue."""
        size = room.size(min(max(FEW_PULLS, room.spent / 5), self._budget / 10))
        counts = self._search_counts(size, rng, to_budget=not self._run.state.abandoned)
        return Plan.from_counts(counts, kind="search")

    def _noise(self) -> float:
        """The scale that bets allow for. Any above the true one is valid."""
        run, noise = self._run, self._run.setting.noise
        if noise is None:
            tally = run.sample().tally()
            noise = tally.pooled_noise
            if tally.n_repeats < ENOUGH_REPEATS:
                modelled = float(self._posterior().noise_variance.mean()) ** 0.5
                noise = max(noise, modelled)
        return max(noise, 1e-3 * run.setting.epsilon)

    def _close_round(self, state: CertifiedState, plan: Plan, sample: Sample) -> None:
        proof = self._proof
        if isinstance(proof, BettingProof) and plan.data["kind"] == proof.kind:
            proof.close(state, plan, sample)
        self._audit(state, sample)
        if plan.data["kind"] == "audit":
            state.audited, state.audit_failed = True, bool(state.violation)

    def _audit(self, state: CertifiedState, sample: Sample) -> None:
        run, features = self._run, self._run.features
        if features["audit"] and run.setting.noise is not None:
            tally = sample.tally()
            Z = features["points"][tally.arms]
            C, slack = features["C"], features["slack"]
            found = add_misfit(state.misfit, run, Z, tally, C, slack)
            state.violation = state.violation or found

    def _learn(self, state: CertifiedState) -> None:
        super()._learn(state)
        self._conclude(state)

    def _conclude(self, state: CertifiedState) -> None:
        """Decide whether the run is over, and what it recommends."""
        run, proof = self._run, self._proof
        if isinstance(proof, ExactProof):
            proof.compare(state)
        state.abandoned = bool(state.violation or find_violation(run))
        if state.abandoned:
            regret = np.inf if state.model_regret is None else state.model_regret
            state.finished = state.audit_failed or regret <= run.setting.epsilon
        else:
            state.finished = _is_proved(state)
        proved = state.finished and not state.abandoned
        state.best_arm = state.candidate if proved else state.model_arm
        state.in_play = state.evidence.standing & run.allowed
        state.in_play[state.best_arm] = True
        if state.candidate != NO_CANDIDATE:
            state.in_play[state.candidate] = True

    def _claim(self) -> Claim | None:
        run = self._run
        if not _is_proved(run.state):
            return self._model_claim("more pulls would complete the proof.")
        if run.features["proof"] == "contrasts":
            return linear_claim(run)
        return Claim(run.setting.epsilon)


def _is_proved(state: CertifiedState) -> bool:
    return state.candidate != NO_CANDIDATE and bool(state.cleared.all())

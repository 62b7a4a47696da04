"""Search with a model, then prove the answer with e-processes."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from skpure._inference.question import Best, WithinLimits
from skpure._messages import Message, Option
from skpure._methods.audit import Audited
from skpure._methods.certified import Certified
from skpure._methods.models import ArmModel, TableModel
from skpure._methods.proofs.bands import BandProof
from skpure._methods.proofs.base import Prover
from skpure._methods.proofs.contrasts import ContrastProof
from skpure._methods.proofs.decisions import PullDecisionProof
from skpure._methods.proofs.exact import ExactProof
from skpure._methods.proofs.paired import PairedProof
from skpure._methods.proofs.table import TableProof
from skpure._methods.proofs.table_decisions import TableDecisionProof
from skpure._outcome import Outcome
from skpure._run.facts import Facts
from skpure._run.ledger import Ledger
from skpure._run.method import Method
from skpure._run.records import Deferred, Setting
from skpure._typing import Matrix, Seed
from skpure._validation import check_number
from skpure.identifiers._base import BaseIdentifier
from skpure.identifiers._decision import is_names
from skpure.identifiers._docs import document_common
from skpure.identifiers._parameters import check_pool

MAX_ARMS_WITHOUT_C = 250_000
# Without noise, features save pulls only beyond this many arms, and this many more
# for each dimension. Up to there it is cheaper to pull every arm once.
_FEW_ARMS, _FEW_ARMS_PER_DIMENSION = 60, 10
_WITHOUT_C = Message("Use C=None", command_line="Leave it out")


@document_common
class CertifiedIdentifier(BaseIdentifier):
    """Find an ε-good arm with a model, and prove it without trusting the model.

    The model of :class:`BayesianIdentifier` proposes a candidate, and chooses the
    pulls and the bets against each rival. The certificate rests on the bets'
    winnings alone, so a bad model costs pulls and never correctness. Until the proof
    is complete, or if the budget ends first, the guarantee is the model's estimate.

    One round is open at a time, and its size is a multiple of the `n` in the
    ``ask(n)`` that opens it. Read more, and the proof, in :doc:`/methods/certified`.

    It also proves limits on `outcomes`, and `prefer` and `trade_off` on known numbers:
    see :doc:`/methods/certified_decisions`.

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
    {question}
    {cases}
    {decision}
    {embedding}

    Attributes
    ----------
    {common_attributes}
    {cost_attribute}

    See Also
    --------
    BayesianIdentifier : Stops sooner, when the model is sure.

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
        n_best: int = 1,
        threshold: float | None = None,
        baseline: int | None = None,
        relative: bool = False,
        n_cases: int | None = None,
        new_cases: bool = False,
        case_weights: ArrayLike | None = None,
        case_groups: ArrayLike | None = None,
        outcomes: Mapping[str, Outcome] | None = None,
        cost: ArrayLike | str | None = None,
        max_cost: float | None = None,
        prefer: ArrayLike | str | None = None,
        trade_off: ArrayLike | Sequence[str] | None = None,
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
        self.n_best = n_best
        self.threshold = threshold
        self.baseline = baseline
        self.relative = relative
        self.n_cases = n_cases
        self.new_cases = new_cases
        self.case_weights = case_weights
        self.case_groups = case_groups
        self.outcomes = outcomes
        self.cost = cost
        self.max_cost = max_cost
        self.prefer = prefer
        self.trade_off = trade_off
        self.embedding = embedding

    def _build(self, X: Matrix, setting: Setting) -> Method:
        if isinstance(self.C, str):
            raise ValueError(f"C must be a positive number or None; got {self.C!r}.")
        if setting.relative:
            raise ValueError(
                Message(
                    "`relative` cannot be certified. Give `epsilon` in the units of "
                    "the <rewards>, or use `method='BayesianIdentifier'`."
                )
            )
        for name in ("prefer", "trade_off"):
            if is_names(getattr(self, name)):
                raise ValueError(
                    Message(
                        "{} can be certified only on known numbers, one for each "
                        "<arm>, and not on a measured outcome. Give those, put a limit "
                        "on the outcome, or use `method='BayesianIdentifier'`.",
                        Option(name),
                    )
                )
        C = None if self.C is None else check_number(self.C, "C")
        if C is not None and setting.n_cases:
            raise ValueError(
                Message(
                    "`C` cannot be combined with cases, whose certificate assumes "
                    "nothing about the features. {}.",
                    _WITHOUT_C,
                )
            )
        if C is not None and setting.question != Best():
            raise ValueError(
                Message(
                    "With `C`, only the single best arm can be certified. {} with "
                    "`n_best`, `threshold`, `baseline`, `prefer`, `trade_off` or a "
                    "limit.",
                    _WITHOUT_C,
                )
            )
        slack = check_number(self.misspecification, "misspecification", allow_zero=True)
        if C is None and setting.n_arms > MAX_ARMS_WITHOUT_C:
            raise ValueError(
                Message(
                    "`method='CertifiedIdentifier'` without `C` takes at most "
                    "{:arm}; got {:,}. Give `C`, filter the pool, or use "
                    "`method='BayesianIdentifier'`.",
                    *(MAX_ARMS_WITHOUT_C, setting.n_arms),
                )
            )
        check_pool(self, setting.n_arms)
        Z, lost = self._embed(X, C or 0, setting)
        kept = Deferred.of(Z.copy() if Z is X else Z)
        proof = _proof_without_features(setting)
        if setting.target:
            if obstacle := proof.obstacle(Facts(setting, Ledger())):
                raise ValueError(
                    Message(
                        "{} Change that, or use `method='BayesianIdentifier'`.",
                        obstacle,
                    )
                )
            return Certified(TableModel(kept), proof)
        if C is not None:
            linear = ContrastProof.of(Z, lost, C, slack, setting)
            few = _FEW_ARMS + _FEW_ARMS_PER_DIMENSION * linear.points.value.shape[1]
            if setting.noise != 0 or setting.n_arms > few:
                method = Certified(ArmModel(kept), linear, lost)
                return Audited(method) if self.audit else method
        return Certified(ArmModel(kept), proof, lost)


def _proof_without_features(setting: Setting) -> Prover:
    if isinstance(setting.question, WithinLimits):
        return TableDecisionProof() if setting.target else PullDecisionProof()
    if setting.target:
        return PairedProof() if setting.new_cases else TableProof()
    return ExactProof() if setting.noise == 0 else BandProof()

"""Docstring entries that several identifiers share."""

from typing import TypeVar

_T = TypeVar("_T", bound=type)

_ENTRIES = {
    "common_parameters": """epsilon : float, default=0.1
        How far below the best mean is good enough, in the units of the rewards.
    delta : float, default=0.05
        The chance of error to allow, between 0 and 1.
    noise : float or None, default=None
        The sub-Gaussian scale of one pull: for normal noise, its standard deviation.
        If None it is half the width of `reward_range`, else what the oracle
        declares, else it is estimated, and then nothing is certified.
    reward_range : (float, float) or None, default=None
        Bounds on a single reward. One of them may be infinite.
    greater_is_better : bool, default=True
        If False, look for the smallest mean.
    max_pulls : int or None, default=None
        A budget. When it is spent, the guarantee gives the ε reached by then. With
        None, a run gives up at ten million pulls and warns.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the choice of pulls.
    verbose : int, default=0
        If not 0, show a progress bar.""",
    "question": """n_best : int, default=1
        Find this many arms, each within `epsilon` of the `n_best`-th best mean.
    threshold : float or None, default=None
        Instead, find every arm whose mean is above this, or this far above the
        baseline's if there is one. Within `epsilon` of that line, an arm may go
        either way. If `greater_is_better` is False, read "below" for "above".
    baseline : int or None, default=None
        The row index of current practice. :meth:`summary` then gives each arm's lift
        over it, and it gets the pulls that this needs.
    relative : bool, default=False
        If True, `epsilon` is a share of the best mean: 0.02 for "within 2%". Means
        must be positive. Only ``BayesianIdentifier`` takes it.""",
    "cases": """n_cases : int or None, default=None
        Judge each arm by its mean over this many cases, such as test examples, folds
        or substrates, and choose the case of each pull too. None takes the
        oracle's, if any. `noise` is then that of one arm on one case: with 0 no such
        cell is repeated, and with None a few repeats find out.
    new_cases : bool, default=False
        If True, the cases are a sample, and the claim is about others drawn like them.
    case_weights : array-like of shape (n_cases,) or None, default=None
        Each case's weight in the mean.
    case_groups : array-like of shape (n_cases,) or None, default=None
        A label for cases that were drawn together, such as the passage that several
        questions share. It bears on what is said of new cases.""",
    "decision": """outcomes : dict of str to Outcome, or None, default=None
        What else each pull measures, such as
        ``{"impurity": Outcome(0.1, at_most=0.5)}``. The answer must meet their limits.
    cost : array-like of shape (n_arms,), str or None, default=None
        The price of one pull of each arm, or the name of the outcome that measures it.
    max_cost : float or None, default=None
        A budget in those units. Known prices never overspend it, and measured ones by
        no more than the last batch.
    prefer : array-like of shape (n_arms,), str or None, default=None
        A number for each arm of which less is better, such as its price, or the name
        of an outcome. The answer is then an ε-good arm, and none that is preferred to
        it is within ε/2 of the best.
    trade_off : array-like of shape (n_arms,), list of str or None, default=None
        The same kind of number, or names of outcomes. The answer is then the Pareto
        front of the reward against them.""",
    "cost_attribute": """cost_ : float
        What the pulls that were made have cost; 1 each if there is no `cost`.""",
    "embedding": """embedding : transformer or None, default=None
        Cloned, fitted on `X` and applied to it. What one of skpure's embeddings
        truncates here is counted as misspecification, unlike in an earlier Pipeline
        step. The output of any other transformer is taken as the features.""",
    "rounds": """zeta : float, default=0.1
        The share of extra pulls allowed for rounding a design to whole numbers.
    initial_tolerance : float or None, default=None
        The gap that the first round resolves; each later round halves it. None
        picks ε times a power of two. 0.5 gives the paper's rounds.""",
    "norm_bound": """C : float or "auto", default="auto"
        A number states that the mean reward is a constant plus a linear function of
        the features whose coefficients have norm at most `C`. ``"auto"`` guesses a
        generous bound, and never certifies.
    misspecification : float, default=0.0
        How far any arm's mean may be from that function, in units of reward.""",
    "audit": """audit : bool, default=True
        Before a certificate that rests on the features, spend about
        ``30 * (noise / epsilon)**2`` pulls to test that they fit the rewards.""",
    "common_attributes": """best_arm_ : int
        The row index of the recommended arm.
    selected_ : ndarray of int
        The answer as row indices, best first: that arm alone, unless the question asks
        for others. It is empty if no arm meets the limits.
    best_row_ : Series, dict, str or ndarray
        That arm as it was given in `X`.
    encoder_ : ArmEncoder or None
        What encoded `X`, if it was not all numbers and there is no `embedding`.
    guarantee_ : Guarantee
        What can be claimed about the answer, and on which assumptions.
    done_ : bool
        Whether the run has reached its answer or spent its budget.
    n_pulls_ : int
        The number of pulls whose rewards are in.
    pulls_ : ndarray of shape (n_arms,)
        The same for each arm.
    estimated_means_ : ndarray of shape (n_arms,)
        An estimate of each arm's mean; NaN before any reward.
    candidates_ : ndarray of int
        The arms still in play.
    history_ : dict of lists
        For each round: ``round``, ``n_pulls`` so far, ``n_candidates``,
        ``best_arm``, and ``dimension`` where the method has one.""",
}
_ENTRIES["elimination_attributes"] = f"""{_ENTRIES["common_attributes"]}
    eliminated_at_ : ndarray of shape (n_arms,)
        The round, from 1, in which each arm was dropped; 0 if it was not."""


def document_common(cls: _T) -> _T:
    """Expand the ``{name}`` lines of a class's docstring."""
    for name, text in _ENTRIES.items():
        if cls.__doc__:
            # Python 3.13 strips the indentation of docstrings.
            indented = f"\n    {{{name}}}" in cls.__doc__
            entry = text if indented else text.replace("\n    ", "\n")
            cls.__doc__ = cls.__doc__.replace(f"{{{name}}}", entry)
    return cls

"""What every question can do: select, score, compare and speak.

Means are signed so that larger is better, and may have a row for each draw.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from skpure._messages import Message
from skpure._typing import BoolArray, FloatArray, IntArray


class Beliefs(Protocol):
    """What a question needs of a posterior."""

    mean: FloatArray
    sd: FloatArray
    allowed: BoolArray
    shortlist: IntArray  # the allowed arms with a joint law: all, in a small pool
    leader: int  # the one of those with the best mean

    def sample(
        self, n_samples: int, arms: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        """Draw the means of `arms`, one sample a row."""

    def exceedance(self, arm: int, margin: float) -> FloatArray:
        """Return each arm's chance to lead a shortlisted `arm` by over `margin`."""

    def difference_sd(self, arm: int) -> FloatArray:
        """Return the standard deviation of each arm's mean less that of `arm`."""


class Comparisons(NamedTuple):
    """An answer is right if each of the `rivals` keeps to its side of a bar.

    The bar is `offset` above the weakest of the `pivots`, or above zero if there are
    none. `sides` is 1 for an arm that must not be above it, and -1 for the others.
    Given `opponents`, each arm's bar is its own `offset` above that arm.
    """

    rivals: BoolArray
    sides: FloatArray
    pivots: IntArray
    offset: float | FloatArray
    is_contest: bool  # the pivots are the answer, so a better one raises the bar
    opponents: IntArray | None = None

    def bar(self, means: FloatArray) -> FloatArray:
        """The bar in each row of means or, given `opponents`, that of each arm."""
        if self.opponents is not None:
            return means[..., self.opponents] + self.offset
        if not self.pivots.size:
            return np.full(means.shape[:-1], self.offset)
        return means[..., self.pivots].min(axis=-1) + self.offset


class Requirement(NamedTuple):
    """What a proof must show of a rival: that it does not lead by over `offset` + ε.

    It is compared with `n_best` candidates of the planner's choice, unless there is a
    `reference`: an arm, or ZERO. All is said of the rewards times `sign`.
    """

    n_best: int = 1
    reference: int | None = None
    offset: float = 0.0
    sign: int = 1


ZERO = -1  # stands for an arm whose mean is exactly zero
NEVER = 1e150  # a loss that no margin excuses; unlike infinity, it has quantiles


class Phrases(NamedTuple):
    """What a question and its answer are called, by every reader."""

    goal: Message  # follows "is looking for"
    question: Message  # without its question mark
    heading: str  # stands before the answer
    finding: Message | None  # what the selected arms are, unless the heading says it
    statement: Message  # what it means to be right, to within its value `margin`
    shortfall: Message | None = None  # the report's words for a margin that is too wide
    unsettled: Message | None = None  # why no margin at all may be claimed yet


class Question(ABC):
    """Which arms are wanted. Lifts are measured from the `baseline`, if any."""

    baseline: int | None

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The arguments of `question_of` that ask it."""

    @property
    def n_leaders(self) -> int:
        """How many of the very best arms the answer hangs on."""
        return 1

    @property
    def reference(self) -> int | None:
        """An arm that the others are compared with, and that cannot be selected."""
        return None

    @property
    def is_answered_by_one_arm(self) -> bool:
        """Whether the answer is always just the recommended arm."""
        return False

    @property
    def decisive(self) -> tuple[str, ...]:
        """The outcomes, besides the reward, that the answer hangs on."""
        return ()

    def given(self, outcomes: Mapping[str, Beliefs]) -> Self:
        """The same question, with what is believed of those outcomes."""
        return self

    def drawn(self, arms: IntArray, n_draws: int, rng: np.random.Generator) -> Self:
        """As `among`, with draws of those outcomes to go with the reward's."""
        return self.among(arms)

    def supposing(self, outcomes: Mapping[str, tuple[FloatArray, FloatArray]]) -> Self:
        """The same question, with other estimates and draws of those outcomes."""
        return self

    def eligible(self, allowed: BoolArray) -> BoolArray:
        """Which of the allowed arms may be selected."""
        return allowed & (np.arange(len(allowed)) != self.reference)

    @abstractmethod
    def among(self, arms: IntArray) -> Self:
        """The same question of some increasing `arms`, which include its reference."""

    @abstractmethod
    def is_trivial(self, n_allowed: int) -> bool:
        """Whether the answer is all eligible arms, whatever their means."""

    @abstractmethod
    def blind_answer(self, first: int, allowed: BoolArray) -> IntArray:
        """The answer if nothing is known, but that the arm `first` is recommended."""

    @abstractmethod
    def select(
        self, estimates: FloatArray, p_good: FloatArray | None = None
    ) -> IntArray:
        """The answer, best first. An estimate of -inf bars an arm from it."""

    def answer(self, beliefs: Beliefs) -> IntArray:
        """The answer that the posterior means give, best first."""
        return self.select(np.where(beliefs.allowed, beliefs.mean, -np.inf))

    @abstractmethod
    def recommended(self, selected: IntArray, estimates: FloatArray) -> int:
        """The one arm to name beside an answer."""

    @abstractmethod
    def is_good(self, means: FloatArray, epsilon: float) -> BoolArray:
        """Which arms could be in an answer that is right to within `epsilon`."""

    @abstractmethod
    def loss(self, selected: IntArray, means: FloatArray) -> FloatArray:
        """The least ε at which `selected` is right. A mean of -inf is left out."""

    @abstractmethod
    def excess(self, selected: IntArray, means: FloatArray) -> FloatArray:
        """By how much each arm puts the answer wrong. The largest bounds the loss."""

    def regret(
        self, selected: IntArray, means: FloatArray, allowed: BoolArray
    ) -> float:
        """The loss for one vector of means, among the allowed arms."""
        return float(self.loss(selected, np.where(allowed, means, -np.inf)))

    @abstractmethod
    def comparisons(
        self, selected: IntArray, allowed: BoolArray, estimates: FloatArray
    ) -> Comparisons:
        """What a search must settle, for `selected` to be right."""

    @abstractmethod
    def requirements(self, n_allowed: int) -> tuple[tuple[Requirement, ...], int]:
        """What a proof must show, and how many false hypotheses share its δ.

        Any one of the requirements settles a rival.
        """

    @abstractmethod
    def screen(
        self, beliefs: Beliefs, selected: IntArray, epsilon: float, negligible: float
    ) -> tuple[IntArray, FloatArray]:
        """The arms worth drawing, and the others' chances to be ε-good."""

    @abstractmethod
    def misplaced(
        self,
        beliefs: Beliefs,
        selected: IntArray,
        margin: float,
        max_pivots: int | None = None,
    ) -> FloatArray:
        """Each arm's chance to put the answer wrong by more than `margin`.

        Their sum bounds the chance that any does, unless `max_pivots` cuts it short.
        """

    @abstractmethod
    def phrases(self, sign: int, n_allowed: int, n_selected: int) -> Phrases:
        """Its words, where `sign` turns means back into the user's rewards."""


class LineQuestion(Question):
    """A question about the rewards alone, which one line divides."""

    @abstractmethod
    def line(self, means: FloatArray) -> FloatArray:
        """The mean that an arm needs to be in the exact answer."""

    def is_good(self, means: FloatArray, epsilon: float) -> BoolArray:
        return means >= self.line(means)[..., None] - epsilon

    def excess(self, selected: IntArray, means: FloatArray) -> FloatArray:
        everyone = np.ones(means.shape[-1], dtype=bool)
        comparisons = self.comparisons(selected, everyone, means)
        excess = (means - comparisons.bar(means)[..., None]) * comparisons.sides
        excess[..., comparisons.pivots] = -1e100
        return excess

    def closeness(self, means: FloatArray, scale: float) -> FloatArray:
        """Weigh the arms in each row by how near the line they are, on this `scale`."""
        distances = np.abs(means - self.line(means)[:, None]) / scale
        distances[:, ~self.eligible(np.ones(means.shape[1], dtype=bool))] = np.inf
        # However far they all are from the line, the nearest deserve the pulls.
        return np.exp(distances.min() - distances)

    @abstractmethod
    def contrast(self, closeness: FloatArray) -> FloatArray:
        """W, such that tr(W @ covariance) is how unsure the close calls are."""


def best_first(arms: IntArray, estimates: FloatArray) -> IntArray:
    """Order `arms` by their estimates. Ties keep their order."""
    return arms[np.argsort(-estimates[arms], kind="stable")]

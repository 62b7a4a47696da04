"""All the arms that are above a line."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from skpure._inference.question.base import (
    ZERO,
    Beliefs,
    Comparisons,
    LineQuestion,
    Phrases,
    Requirement,
    best_first,
)
from skpure._messages import Message
from skpure._typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Above(LineQuestion):
    """The arms above `threshold`, which counts from the baseline's mean if given."""

    threshold: float
    baseline: int | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        return {"n_best": 1, "threshold": self.threshold, "baseline": self.baseline}

    @property
    def reference(self) -> int | None:
        return self.baseline

    def among(self, arms: IntArray) -> Self:
        if self.baseline is None:
            return self
        return replace(self, baseline=int(np.searchsorted(arms, self.baseline)))

    def is_trivial(self, n_allowed: int) -> bool:
        return n_allowed == 1 and self.baseline is not None

    def blind_answer(self, first: int, allowed: BoolArray) -> IntArray:
        return np.empty(0, np.intp)

    def select(
        self, estimates: FloatArray, p_good: FloatArray | None = None
    ) -> IntArray:
        above = self.eligible(estimates > self.line(estimates))
        return best_first(np.flatnonzero(above), estimates)

    def recommended(self, selected: IntArray, estimates: FloatArray) -> int:
        return int(estimates.argmax())

    def line(self, means: FloatArray) -> FloatArray:
        if self.baseline is None:
            return np.full(means.shape[:-1], self.threshold)
        return means[..., self.baseline] + self.threshold

    def loss(self, selected: IntArray, means: FloatArray) -> FloatArray:
        left_out = self.eligible(np.ones(means.shape[-1], dtype=bool))
        left_out[selected] = False
        line = self.line(means)
        too_low = line - means[..., selected].min(axis=-1, initial=np.inf)
        too_high = means[..., left_out].max(axis=-1, initial=-np.inf) - line
        return np.maximum(np.maximum(too_low, too_high), 0.0)

    def comparisons(
        self, selected: IntArray, allowed: BoolArray, estimates: FloatArray
    ) -> Comparisons:
        sides = np.ones(len(allowed))
        sides[selected] = -1
        pivots = np.array([] if self.baseline is None else [self.baseline], np.intp)
        rivals = self.eligible(allowed)
        return Comparisons(rivals, sides, pivots, self.threshold, is_contest=False)

    def requirements(self, n_allowed: int) -> tuple[tuple[Requirement, ...], int]:
        # An arm is not well above the line, or not well below. At most one is false.
        reference = ZERO if self.baseline is None else self.baseline
        either = tuple(
            Requirement(1, reference, sign * self.threshold, sign) for sign in (1, -1)
        )
        return either, max(n_allowed - (self.baseline is not None), 1)

    def screen(
        self, beliefs: Beliefs, selected: IntArray, epsilon: float, negligible: float
    ) -> tuple[IntArray, FloatArray]:
        leads, sds = self._leads(beliefs)
        return beliefs.shortlist, ndtr((leads + epsilon) / sds) * beliefs.allowed

    def misplaced(
        self,
        beliefs: Beliefs,
        selected: IntArray,
        margin: float,
        max_pivots: int | None = None,
    ) -> FloatArray:
        leads, sds = self._leads(beliefs)
        leads[selected] *= -1
        return ndtr((leads - margin) / sds) * self.eligible(beliefs.allowed)

    def contrast(self, closeness: FloatArray) -> FloatArray:
        average = closeness.mean(axis=0)
        matrix = np.diag(average)
        if (baseline := self.baseline) is not None:
            matrix[baseline] = matrix[:, baseline] = -average
            matrix[baseline, baseline] = average.sum()
        return matrix

    def phrases(self, sign: int, n_allowed: int, n_selected: int) -> Phrases:
        line = self._describe_line(sign)
        mark = Message("a mean <reward> {}", line, everyday="<a reward> {}")
        verb = "appears" if n_selected == 1 else "appear"
        finding = Message(
            "{:arm} with {}",
            n_selected,
            mark,
            verb=verb,
            everyday="{:arm} {verb} to have {}.",
        )
        subject = Message("the {:,} selected <arms> are those with", n_selected)
        claim = (
            "None of these misses that line by more than {margin}, and no other passes "
            "it by more than that."
        )
        if n_selected == 1:
            subject = Message("the selected <arm> is the only one with")
        elif not n_selected:
            finding = Message(
                "no <arm> seems to have {}.",
                mark,
                everyday="No <arm> appears to have {}.",
            )
            subject = Message("nothing is selected, as no <arm> has")
            claim = "None passes that line by more than {margin}."
        return Phrases(
            goal=Message("every <arm> with {}", mark),
            question=Message("Which of {:arm} have {}", n_allowed, mark),
            heading="Selected",
            finding=finding,
            statement=Message(
                "{} a mean {}, give or take {margin}",
                subject,
                line,
                margin="{}",
                everyday=claim,
            ),
        )

    def _describe_line(self, sign: int) -> Message:
        """Such as "above 80"."""
        side = "above" if sign > 0 else "below"
        if self.baseline is None:
            line = sign * self.threshold + 0.0
            return Message("{} {:.12g}", side, line, everyday="{} {:,.12g}")
        allowance = ""
        if self.threshold > 0:
            side = f"more than {self.threshold:.12g} {side}"
        elif self.threshold < 0:
            allowance = f" {'minus' if sign > 0 else 'plus'} {-self.threshold:.12g}"
        return Message(
            "{} the baseline's{}",
            side,
            allowance,
            everyday="{} that of current practice{}",
        )

    def _leads(self, beliefs: Beliefs) -> tuple[FloatArray, FloatArray]:
        """How far above the line each arm is, and the error of that."""
        baseline = self.baseline
        sds = beliefs.sd if baseline is None else beliefs.difference_sd(baseline)
        return beliefs.mean - self.line(beliefs.mean), sds + 1e-150

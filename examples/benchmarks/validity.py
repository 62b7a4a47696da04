"""Count CertifiedIdentifier's false certificates on cases built to draw them out.

In every case arm 0 is best and every other arm is just over ε below it, so any
other certificate is false. Each case runs with C=None, and with the least C that
is true. The real model seldom backs a bad arm for long, which would leave the proof
untested, so by default one that always does stands in for it. With --fitted the
real model is used, and is misled by planted measurements.

With --questions the cases ask for the best few, or for all arms above a line. Many
arms are just over ε past the line, and the model puts them on the wrong side.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import results
from certified_questions import is_right
from misled import Misled

from skpure import CertifiedIdentifier
from skpure._inference.betting.advice import Advice
from skpure._run.amendments import observe
from skpure.exceptions import AssumptionWarning
from skpure.oracles import BernoulliOracle, GaussianOracle

EPSILON, DELTA = 0.2, 0.1
GAP = 1.001 * EPSILON
UNIT = {"reward_range": (0, 1)}


def coin(means, arms, rng):
    return 1.0 * (rng.random(len(arms)) < means[arms])


def only_the_best_varies(means, arms, rng):
    return np.where(arms == 0, coin(means, arms, rng), means[arms])


def normal(means, arms, rng):
    return means[arms] + 0.5 * rng.standard_normal(len(arms))


@dataclass
class Case:
    best: float = 0.6
    n_arms: int = 2
    pull: Callable = coin
    stated: dict = field(default_factory=lambda: UNIT)
    fickle: bool = False  # whether the model favours another bad arm each round
    distortion: float = 0.0  # how far the features misplace each mean
    worst_first: bool = False
    plate: int = 40
    n_plates: int = 5

    @property
    def means(self):
        return self.best - GAP * (np.arange(self.n_arms) > 0)

    def features(self):
        """One column is the mean, give or take the distortion; one is irrelevant."""
        sign = np.where(np.arange(self.n_arms) > 0, 1, -1)
        told = self.means - self.best + self.distortion * sign
        return np.c_[told, np.linspace(0, 1, self.n_arms)]


CASES = {
    "A candidate just ε-bad": Case(),
    "Features that mislead": Case(n_arms=3, distortion=0.2, plate=80),
    "Rare large rewards": Case(best=0.21, pull=only_the_best_varies, plate=8),
    "Unequal variances": Case(pull=only_the_best_varies, plate=20),
    "Many ties": Case(n_arms=10, plate=300),
    "A new candidate each round": Case(n_arms=3, fickle=True, plate=120),
    "Means near a million": Case(best=1e6, pull=normal, stated={"noise": 0.5}),
    "Bad rewards told first": Case(worst_first=True),
}


@dataclass
class QuestionCase:
    question: dict
    means: list
    beliefs: list
    pull: Callable = coin
    stated: dict = field(default_factory=lambda: UNIT)
    fickle: bool = False  # whether the last two arms swap beliefs each round
    plate: int = 60


HIGH, LOW, NOISY = 0.5 + GAP, 0.5 - GAP, {"pull": normal, "stated": {"noise": 0.5}}
LINE, CONTROL = {"threshold": 0.5}, {"threshold": 0.0, "baseline": 0}
PAST, SWAPPED = [HIGH, LOW] * 6, [0.4, 0.6] * 6
QUESTION_CASES = {
    "Best 3, one impostor": QuestionCase(
        {"n_best": 3}, [HIGH, 1, 1, 0.5], [0.5, 0.99, 0.99, 0.51], plate=20
    ),
    "Best 3, many just short": QuestionCase(
        {"n_best": 3},
        [HIGH] * 3 + [0.5] * 9,
        [0.3] * 3 + [0.6] * 3 + [0.3] * 6,
        plate=60,
    ),
    "Best 3, new candidates": QuestionCase(
        {"n_best": 3},
        [HIGH, 1, 1, 0.5, 0.5],
        [0.4, 0.99, 0.99, 0.6, 0.4],
        fickle=True,
        plate=20,
    ),
    "Threshold, coins": QuestionCase(LINE, PAST, SWAPPED),
    "Threshold, normal noise": QuestionCase(LINE, PAST, SWAPPED, **NOISY),
    "Baseline, coins": QuestionCase(CONTROL, [0.5, *PAST], [0.5, *SWAPPED]),
    "Baseline, normal noise": QuestionCase(
        CONTROL | {"threshold": 0.3}, [0.2, *PAST], [0.2, *SWAPPED], **NOISY
    ),
}


def advice(beliefs, facts):
    sample, zeros = facts.sample(), np.zeros(len(beliefs))
    return Advice(
        means=beliefs,
        sds=zeros + 0.01,
        tally=sample.tally(),
        difference_sds=lambda arm: zeros + 0.01,
        p_best=zeros,
        counts=np.bincount(sample.arms, minlength=len(zeros)) + 1000,
    )


def mislead(finder, case, n_rounds):
    """Make the model believe that a bad arm is best, and the best one is not."""
    beliefs = case.means
    beliefs[0] -= GAP
    if case.fickle:
        beliefs[1 + n_rounds % 2] += EPSILON
    else:
        beliefs[1] += 0.02 * EPSILON
    if isinstance(finder, Misled):
        finder.believe(partial(advice, beliefs))
    elif case.fickle or not n_rounds:
        arms = np.repeat(np.arange(case.n_arms), 500 * 2**n_rounds)
        means = beliefs[arms]
        spread = np.minimum(means, 1 - means) if case.stated == UNIT else 0.45
        observe(finder._run, arms, means + spread * (-1) ** np.arange(len(arms)))


def trial(case, C, seed, identifier=Misled):
    """Run for a few plates, and return the arm that was certified, if any."""
    rng = np.random.default_rng(seed)
    finder = identifier(
        C=C,
        misspecification=case.distortion,
        audit=False,
        epsilon=EPSILON,
        delta=DELTA,
        random_state=seed,
        **case.stated,
    ).start(case.features())
    for n_rounds in range(case.n_plates):
        if finder.done_:
            break
        mislead(finder, case, n_rounds)
        arms = np.r_[finder.ask(case.plate), finder.ask()]
        rewards = case.pull(case.means, arms, rng)
        if case.worst_first:
            # The best arm's failures and the others' successes come back at once.
            early = (rewards > 0) == (arms > 0)
            finder.tell(arms[early], rewards[early])
            if finder.guarantee_.kind == "certified":
                break
            arms, rewards = arms[~early], rewards[~early]
        finder.tell(arms, rewards)
    return finder.best_arm_ if finder.guarantee_.kind == "certified" else None


def outcomes(case, C, n_runs, identifier=Misled):
    """How many runs certified a bad arm, and how many the best."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AssumptionWarning)  # a rare false alarm
        arms = [trial(case, C, seed, identifier) for seed in range(n_runs)]
    return sum(bool(arm) for arm in arms), arms.count(0)


def question_trial(case, seed, n_plates=8):
    """Whether a run rules out an arm falsely, and whether it certifies a wrong answer.

    A model that is wrong of many arms seldom completes a proof. One that came to its
    senses would turn a single false step into a wrong answer, so those are counted.
    """
    rng, means = np.random.default_rng(seed), np.array(case.means)
    params = {"epsilon": EPSILON, "delta": DELTA, **case.stated, **case.question}
    finder = Misled(random_state=seed, **params).start(np.eye(len(means)))
    finder.believe(partial(advice, beliefs := np.array(case.beliefs)))
    erred = False
    for _ in range(n_plates):
        if case.fickle:
            beliefs[[-2, -1]] = beliefs[[-1, -2]]
        arms = np.r_[finder.ask(case.plate), finder.ask()]
        finder.tell(arms, case.pull(means, arms, rng))
        erred |= rules_out_falsely(finder._run.state.accounts, means, **case.question)
        if finder.guarantee_.kind == "certified":
            return erred, not is_right(
                finder.selected_, means, EPSILON, **case.question
            )
    return erred, False


def rules_out_falsely(accounts, means, n_best=None, threshold=None, baseline=None):
    """Whether an arm is ruled out of a place that a right answer has to give it."""
    if n_best:
        (evidence,), line = accounts, np.sort(means)[-n_best]
        if not evidence.has_candidates:
            return False
        chosen = list(evidence.candidates)
        is_out = np.delete(~evidence.standing & (means >= line), chosen)
        return is_out.any() and means[chosen].min() < line - EPSILON
    leads = means - threshold - (0 if baseline is None else means[baseline])
    needed = np.array([leads > EPSILON, leads < -EPSILON])
    needed[:, [] if baseline is None else baseline] = False
    return (needed & ~np.array([evidence.standing for evidence in accounts])).any()


def question_outcomes(case, n_runs):
    """How many runs ruled out an arm falsely, and how many gave a wrong certificate."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AssumptionWarning)
        return np.sum([question_trial(case, seed) for seed in range(n_runs)], axis=0)


def best_arm(n_runs, identifier):
    for name, case in CASES.items():
        row = {"Trap": name}
        for C in (None, 1):
            false, true = outcomes(case, C, n_runs, identifier)
            print(f"With C={C}, {true / n_runs:.1%} certified the best arm.")
            row[f"C={C}"] = f"{false / n_runs:.1%}"
        yield row


def questions(n_runs):
    for name, case in QUESTION_CASES.items():
        steps, answers = question_outcomes(case, n_runs) / n_runs
        yield {
            "Trap": name,
            "False steps": f"{steps:.1%}",
            "False certificates": f"{answers:.1%}",
        }


def random_run(seed):
    """A whole run of the real identifier, on a small problem of random shape."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rng.integers(2, 30), rng.integers(1, 6))).round(seed % 3)
    theta = rng.standard_normal(X.shape[1])
    means = X @ theta * rng.choice([0, 0.1, 1]) / (np.ptp(X @ theta) + 1e-9)
    means += rng.choice([0, 0.5, 1]) * (1 - np.ptp(means)) - means.min()
    oracle = GaussianOracle(means, 10 ** rng.uniform(-3, 0), seed)
    if rng.random() < 0.5:
        oracle = BernoulliOracle(means.clip(0, 1), seed)
    finder = CertifiedIdentifier(
        C=rng.choice([None, None, 3, 100]),
        misspecification=rng.choice([0, 0.05]),
        epsilon=rng.choice([0.05, 0.2]),
        audit=False,
        random_state=seed,
    ).fit(X, oracle)
    regret = means.max() - means[finder.best_arm_]
    return len(finder.history_["round"]), finder.guarantee_.met, regret > finder.epsilon


def endings(n_runs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AssumptionWarning)
        rounds, met, wrong = np.array([random_run(seed) for seed in range(n_runs)]).T
    yield (
        f"Of small random problems, {results.tally(met)} reached ε, {wrong.sum()} on a "
        f"bad arm, in at most {rounds.max()} rounds."
    )


def main():
    parser = results.parser(__doc__, "two runs a case")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--fitted", action="store_true", help="use the real model")
    parser.add_argument(
        "--endings", action="store_true", help="instead, check that whole runs end"
    )
    parser.add_argument(
        "--questions", action="store_true", help="instead, ask the other questions"
    )
    args = parser.parse_args()
    n_runs = 2 if args.quick else args.runs
    if args.endings:
        name, lines = "validity_endings", endings(n_runs)
    elif args.questions:
        name, lines = "validity_questions", questions(n_runs)
    elif args.fitted:
        name, lines = "validity_fitted", best_arm(n_runs, CertifiedIdentifier)
    else:
        name, lines = "validity", best_arm(n_runs, Misled)
    results.publish(name, lines, args.save, n_runs)


if __name__ == "__main__":
    main()

"""The audit of a certificate that rests on rewards being linear in the features."""

import math
from collections.abc import Iterator

import numpy as np

from skpure._inference.proof.audit import audit_noise, chi2_limit, lack_of_fit
from skpure._inference.tally import Sample, Tally
from skpure._typing import FloatArray
from skpure.identifiers._records import Plan
from skpure.identifiers._run import Run

ENOUGH_REPEATS = 60  # to estimate the noise from
_N_PROBED_ARMS = 30


def probe_random_arms(
    run: Run, repeats: float, room: int, rng: np.random.Generator, kind: str
) -> Plan | None:
    """Pull 30 random arms `repeats` times each, or less if `room` is short."""
    n_arms = min(_N_PROBED_ARMS, run.n_allowed, room // 2)
    if not n_arms:
        return None
    arms = np.sort(rng.choice(np.flatnonzero(run.allowed), n_arms, replace=False))
    count = max(2, math.ceil(min(repeats, room // n_arms) - 1e-9))
    return Plan(arms, np.full(n_arms, count), {"kind": kind})


def plan_audit(run: Run, pulls_left: int, rng: np.random.Generator) -> Plan | None:
    """The opening audit, of kind "audit". It takes at most a quarter of the budget."""
    noise, epsilon = run.setting.noise or 0.0, run.setting.epsilon
    return probe_random_arms(run, (noise / epsilon) ** 2, pulls_left // 4, rng, "audit")


def add_misfit(
    misfit: list[float],
    run: Run,
    Z: FloatArray,
    tally: Tally,
    norm: float,
    misspecification: float,
) -> str | None:
    """Add a round to `misfit`, a running [statistic, degrees of freedom], and test it.

    `Z` has the features of the round's arms. Statistics are taken within rounds and
    summed, since means pooled over adaptive rounds give false alarms.
    """
    noise = audit_noise(run.setting.noise or 0.0, tally, run.setting.epsilon)
    statistic = lack_of_fit(Z, tally, noise, norm, misspecification)
    misfit[0] += statistic
    misfit[1] += len(Z)
    if misfit[0] <= chi2_limit(int(misfit[1])) and statistic <= chi2_limit(len(Z)):
        return None
    bound, remedy = "", ""
    if math.isfinite(norm):
        bound = f" with norm at most C={norm:g}"
        remedy = "raise C or misspecification, "
    return (
        f"No linear function of the features{bound} fits the rewards. To go on, "
        f"{remedy}use richer features, or use CertifiedIdentifier(C=None), which "
        "assumes nothing about them."
    )


def earlier_samples(run: Run) -> Iterator[Sample]:
    """The rounds before a restart, without excluded arms: what they refute stays so."""
    kept = run.is_pull & run.allowed[run.ledger.arm]
    for number in range(1, run.notes.proof_start + 1):
        if (entries := kept & (run.ledger.round == number)).any():
            yield run.select(entries)


def vacuous_norm(C: float, diameter: float, epsilon: float) -> str | None:
    """Refuse a `C` that all but states that every arm is ε-good."""
    if diameter == 0 or C * diameter > 2 * epsilon:
        return None
    return (
        f"C={C:g} says that no two arms differ by more than {C * diameter:.3g}, which "
        f"assumes the answer at epsilon={epsilon:g}. C is in units of reward per unit "
        "of feature: raise it."
    )

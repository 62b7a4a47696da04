"""What a run assumes about its noise: the words for it, and the tests of it."""

from typing import Any

import numpy as np
import pandas as pd

from skpure._inference.proof.audit import audit_noise, chi2_limit
from skpure._validation import check_number, check_range, draw_entropy
from skpure.identifiers._ledger import NO_BLOCK
from skpure.identifiers._records import Setting
from skpure.identifiers._run import Run
from skpure.oracles._base import BaseOracle


def resolve_setting(
    params: dict[str, Any], n_arms: int, oracle: BaseOracle | None
) -> Setting:
    """Check the parameters, and fill in from the oracle what they leave unsaid."""
    if params["greater_is_better"] not in (True, False):
        raise TypeError(
            "greater_is_better must be True or False; "
            f"got {params['greater_is_better']!r}."
        )
    noise, bounds = params["noise"], check_range(params["reward_range"])
    if bounds is None and oracle is not None:
        bounds = oracle.reward_range
        noise = oracle.noise if noise is None else noise
    noise_is_from_range = False
    if noise is not None:
        noise = check_number(noise, "noise", allow_zero=True)
    elif bounds is not None:
        noise, noise_is_from_range = (bounds[1] - bounds[0]) / 2, True
    sign = 1 if params["greater_is_better"] else -1
    low, high = sorted(sign * bound for bound in bounds) if bounds else (None, None)
    return Setting(
        n_arms=n_arms,
        epsilon=check_number(params["epsilon"], "epsilon"),
        delta=check_number(params["delta"], "delta", below=1),
        sign=sign,
        entropy=draw_entropy(params["random_state"]),
        noise=noise,
        noise_is_from_range=noise_is_from_range,
        low=low,
        high=high,
    )


def noise_assumptions(run: Run) -> tuple[str, ...]:
    """Clauses for the guarantee, about single pulls."""
    setting, clauses = run.setting, []
    if setting.noise == 0:
        clauses.append("pulls have no noise")
    else:
        clauses.append("pulls are independent, around means that do not drift")
        if setting.noise is not None and not setting.noise_is_from_range:
            clauses.append(f"the noise is sub-Gaussian with scale {setting.noise:g}")
    if setting.reward_range:
        clauses.append("rewards lie in [{:g}, {:g}]".format(*setting.reward_range))
    if run.notes.retried:
        clauses.append("cancelling or retrying a pull was unrelated to its reward")
    if run.notes.corrected:
        clauses.append(
            "corrections restored pulls' own rewards, and measured nothing anew"
        )
    if run.notes.substituted:
        clauses.append("rewards counted in place of failures are true rewards too")
    return tuple(clauses)


def noise_doubts(run: Run) -> tuple[str, ...]:
    """Why what is known of the noise cannot support a certificate."""
    if run.notes.from_table and (run.setting.noise != 0):
        return (
            "A table holds one measurement of each arm; a certificate needs "
            "noise=0, if those are exact, or an oracle that measures afresh.",
        )
    if run.setting.noise is None:
        return ("The noise was estimated; a certificate needs noise or reward_range.",)
    return ()


def find_violation(run: Run) -> str | None:
    """Say how the pulls so far contradict the stated range or noise, if they do."""
    return find_out_of_range(run) or _find_excess_scatter(run)


def find_out_of_range(run: Run) -> str | None:
    """Name the first pull of an allowed arm that left the stated range."""
    if run.setting.reward_range is None:
        return None
    ledger, (low, high) = run.ledger, run.setting.reward_range
    slack = 1e-12 * (high - low)
    outside = (ledger.reward < low - slack) | (ledger.reward > high + slack)
    pulls = np.flatnonzero(outside & run.is_pull)
    pulls = pulls[run.allowed[ledger.arm[pulls]]]
    if not pulls.size:
        return None
    return (
        f"Arm {ledger.arm[pulls[0]]} gave a reward of {ledger.reward[pulls[0]]:.10g}, "
        f"outside reward_range=({low:g}, {high:g}). Correct the reward, or start "
        "again with a wider reward_range."
    )


def _find_excess_scatter(run: Run) -> str | None:
    setting = run.setting
    if setting.noise is None or setting.noise_is_from_range:
        return None
    entries = run.is_pull & run.allowed[run.ledger.arm]
    sample = run.select(entries)
    # Blocks explain part of the scatter, and the noise may be stated without it.
    if not len(sample.arms) or (sample.blocks != NO_BLOCK).any():
        return None
    # Repeats count within a round only. Across rounds an arm is pulled again
    # because it looked good, which inflates its scatter, if there is any noise.
    rounds = run.ledger.round[entries].astype(np.int64) * (setting.noise > 0)
    groups, keys = pd.factorize(rounds * setting.n_arms + sample.arms)
    tally = sample._replace(arms=groups).tally()
    noise = audit_noise(setting.noise, tally, setting.epsilon)
    # Every stage is tested again, so that later rounds cannot dilute a failure.
    scatters = np.bincount(keys // setting.n_arms, tally.scatter).cumsum()
    repeats = np.bincount(keys // setting.n_arms, tally.counts - 1).cumsum()
    for scatter, dof in zip(scatters, repeats, strict=True):
        if scatter / noise**2 > chi2_limit(int(dof)):
            return (
                f"Repeated pulls scatter by {np.sqrt(scatter / dof):.3g}, more than "
                f"noise={setting.noise:g} allows. Raise noise, or give reward_range."
            )
    return None

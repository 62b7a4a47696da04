"""Take a campaign to its end, with a program as the oracle."""

import warnings
from collections.abc import Sequence
from typing import Literal

import joblib

from skpure._messages import Message, Option
from skpure._workflow.outcomes import outcomes_of
from skpure._workflow.program.calling import Program
from skpure.campaign import Campaign
from skpure.oracles import Oracle


def run_program(
    campaign: Campaign,
    command: Sequence[str],
    *,
    n_jobs: int = 1,
    batch_size: int | None = None,
    on_failure: Literal["raise", "retry"] | float = "raise",
    max_retries: int | None = None,
    timeout: float | None = None,
    is_timed: bool = False,
    n_warmups: int = 0,
    stdin: str | None = None,
    verbose: bool = False,
) -> Message | None:
    """Run `command` once for each pull. Return what became of any that failed."""
    if is_timed and campaign.identifier.greater_is_better:
        raise ValueError(
            Message(
                "`time` needs a campaign that was started with {}: this one would pick "
                "the slowest.",
                Option("greater_is_better", False),
            )
        )
    if is_timed and n_jobs > 1:
        doubt = "Programs that run at once slow each other, so `jobs` distorts `time`."
        warnings.warn(Message(doubt), stacklevel=2)
    cases = [campaign.case_table()] if campaign.n_cases else []
    program = Program(
        command,
        [campaign.arm_table(), *cases],
        timeout,
        is_timed=is_timed,
        n_warmups=n_warmups,
        stdin=stdin,
        reward_name=campaign.reward_name,
        outcomes=list(outcomes_of(campaign)),
    )
    oracle = Oracle(
        program,
        campaign.n_arms,
        campaign.n_cases,
        vectorized=False,
        pass_rng=True,
        n_jobs=n_jobs,
        on_failure=on_failure,
        max_retries=max_retries,
        random_state=campaign.identifier.random_state,
    )
    with program.supervised(), joblib.parallel_config(backend="threading"):
        campaign.run(oracle, batch_size=batch_size, verbose=verbose)
    if not program.failures:
        return None
    if isinstance(on_failure, str):
        fate = Message("tried again")
    elif oracle.max_retries:
        fate = Message("tried again, or in the end counted as {:g}", on_failure)
    else:
        fate = Message("counted as {:g}", on_failure)
    return Message(
        "{:failure} {}. The first: {}", len(program.failures), fate, program.failures[0]
    )

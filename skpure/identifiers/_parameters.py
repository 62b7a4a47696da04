"""Check the parameters that several identifiers have."""

import math
from typing import Any

from skpure._inference.question import LineQuestion
from skpure._messages import Message, Option
from skpure._methods.components import Components
from skpure._methods.models import MAX_ARMS
from skpure._run.cells import MAX_ARMS_WITH_CASES, MAX_CELLS
from skpure._run.records import Setting
from skpure._validation import check_count, check_number, check_range, draw_entropy
from skpure.identifiers._decision import resolve_decision
from skpure.identifiers._question import resolve_question
from skpure.identifiers._target import check_switch, resolve_target
from skpure.oracles._base import BaseOracle
from skpure.oracles._simulated import MatrixOracle


def resolve_setting(identifier: Any, n_arms: int, oracle: BaseOracle | None) -> Setting:
    """Check the parameters, and fill in from the oracle what they leave unsaid."""
    if identifier.greater_is_better not in (True, False):
        raise TypeError(
            "greater_is_better must be True or False; "
            f"got {identifier.greater_is_better!r}."
        )
    if identifier.max_pulls is not None:
        check_count(identifier.max_pulls, "max_pulls")
    noise, bounds = (
        identifier.noise,
        check_range(identifier.reward_range, allow_infinite=True),
    )
    if bounds is None and oracle is not None:
        bounds = oracle.reward_range
        noise = oracle.noise if noise is None else noise
    noise_is_from_range = False
    n_cases = _resolve_cases(identifier, n_arms, oracle)
    if noise is not None:
        noise = check_number(noise, "noise", allow_zero=True)
    elif n_cases and oracle is not None:
        noise = 0.0 if isinstance(oracle, MatrixOracle) else oracle.noise
    decision = resolve_decision(identifier, n_arms)
    if n_cases and noise is None and any(o.noise for o in decision.outcomes.values()):
        noise = math.inf  # a noisy outcome makes cells worth repeating
    target = resolve_target(identifier, n_cases, noise)
    if target:  # it has the noise of a cell; an arm's rewards also vary with the case
        noise = None
    if noise is None and bounds is not None and math.isfinite(bounds[1] - bounds[0]):
        noise, noise_is_from_range = (bounds[1] - bounds[0]) / 2, True
    sign = 1 if identifier.greater_is_better else -1
    low, high = sorted(sign * bound for bound in bounds) if bounds else (None, None)
    epsilon = check_number(identifier.epsilon, "epsilon")
    relative = _check_relative(identifier, bounds, epsilon)
    margin = 0.0 if relative else epsilon  # as far as it is known in the rewards' units
    setting = Setting(
        n_arms=n_arms,
        epsilon=epsilon,
        delta=check_number(identifier.delta, "delta", below=1),
        sign=sign,
        entropy=draw_entropy(identifier.random_state),
        noise=noise,
        noise_is_from_range=noise_is_from_range,
        low=low,
        high=high,
        target=target,
        relative=relative,
        question=resolve_question(identifier, n_arms, sign, bounds, margin, decision),
        outcomes=decision.outcomes,
        cost=decision.cost,
        max_cost=decision.max_cost,
    )
    for name in ("relative", "new_cases"):
        if getattr(setting, name) and not isinstance(setting.question, LineQuestion):
            template = "{} cannot be combined with `prefer`, `trade_off` or a limit."
            raise ValueError(Message(template, Option(name)))
    return setting


def _check_relative(
    identifier: Any, bounds: tuple[float, float] | None, epsilon: float
) -> bool:
    if not check_switch(identifier, "relative"):
        return False
    if bounds and bounds[1] <= 0:
        template = "`relative` needs positive <means>, which {} rules out."
        raise ValueError(Message(template, Option("reward_range", bounds)))
    if epsilon >= 1:
        template = (
            "With `relative`, `epsilon` is a share, such as 0.02 for 2%; got {:g}."
        )
        raise ValueError(Message(template, epsilon))
    return True


def stated_cases(identifier: Any) -> int | None:
    """The identifier's own `n_cases`, if it has one."""
    n_cases = getattr(identifier, "n_cases", None)
    return None if n_cases is None else check_count(n_cases, "n_cases")


def _resolve_cases(
    identifier: Any, n_arms: int, oracle: BaseOracle | None
) -> int | None:
    n_cases = stated_cases(identifier)
    if oracle is not None and hasattr(identifier, "n_cases"):
        n_cases = oracle.n_cases
    if n_cases and n_arms * n_cases > MAX_CELLS:
        raise ValueError(
            Message(
                "<Arms> times <cases> may be at most {:,}; got {:,} times {:,}. Keep "
                "fewer <arms>, or a random part of the <cases>.",
                MAX_CELLS,
                n_arms,
                n_cases,
            )
        )
    if n_cases and n_arms > MAX_ARMS_WITH_CASES:
        raise ValueError(
            Message(
                "A run with <cases> takes at most {:,} <arms>; got {:,}. Keep fewer "
                "<arms>, or leave out the <cases> and draw one at random for each "
                "<pull>.",
                MAX_ARMS_WITH_CASES,
                n_arms,
            )
        )
    return n_cases


def check_schedule(identifier: Any) -> dict[str, Any]:
    """The arguments of an elimination method that shape its rounds."""
    tolerance = identifier.initial_tolerance
    if tolerance is not None:
        tolerance = check_number(tolerance, "initial_tolerance")
    return {
        "zeta": check_number(identifier.zeta, "zeta"),
        "initial_tolerance": tolerance,
    }


def check_dimension(n_components: Any, components: Components) -> int | None:
    """The dimension that `n_components` asks for, if it asks for one."""
    if n_components is None:
        return None
    return components.at_least(check_count(n_components, "n_components"))


def check_pool(identifier: Any, n_arms: int) -> None:
    """Refuse more arms than the model can hold."""
    if n_arms > MAX_ARMS:
        raise ValueError(
            f"{type(identifier).__name__} takes at most {MAX_ARMS:,} arms; got "
            f"{n_arms:,}. Filter the pool, or search a random part of it."
        )

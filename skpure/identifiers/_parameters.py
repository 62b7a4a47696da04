"""Check the parameters that several identifiers have."""

from typing import Any

from skpure._methods.components import Components
from skpure._methods.modelled import MAX_ARMS
from skpure._run.records import Setting
from skpure._validation import check_count, check_number, check_range, draw_entropy
from skpure.oracles._base import BaseOracle


def resolve_setting(identifier: Any, n_arms: int, oracle: BaseOracle | None) -> Setting:
    """Check the parameters, and fill in from the oracle what they leave unsaid."""
    if identifier.greater_is_better not in (True, False):
        raise TypeError(
            "greater_is_better must be True or False; "
            f"got {identifier.greater_is_better!r}."
        )
    if identifier.max_pulls is not None:
        check_count(identifier.max_pulls, "max_pulls")
    noise, bounds = identifier.noise, check_range(identifier.reward_range)
    if bounds is None and oracle is not None:
        bounds = oracle.reward_range
        noise = oracle.noise if noise is None else noise
    noise_is_from_range = False
    if noise is not None:
        noise = check_number(noise, "noise", allow_zero=True)
    elif bounds is not None:
        noise, noise_is_from_range = (bounds[1] - bounds[0]) / 2, True
    sign = 1 if identifier.greater_is_better else -1
    low, high = sorted(sign * bound for bound in bounds) if bounds else (None, None)
    return Setting(
        n_arms=n_arms,
        epsilon=check_number(identifier.epsilon, "epsilon"),
        delta=check_number(identifier.delta, "delta", below=1),
        sign=sign,
        entropy=draw_entropy(identifier.random_state),
        noise=noise,
        noise_is_from_range=noise_is_from_range,
        low=low,
        high=high,
    )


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

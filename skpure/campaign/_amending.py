"""Make a stored run's method anew, for other parameters."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from skpure._messages import Message, Option, join
from skpure._run import amendments
from skpure._run.method import Method
from skpure._run.run import Run
from skpure.campaign._database import Database
from skpure.campaign._estimators import (
    Precomputed,
    as_data,
    embeds,
    lacks_embedding,
    price_names,
)
from skpure.campaign._file import read_header, write_header
from skpure.campaign._format import RunFormat
from skpure.identifiers._arms import by_position
from skpure.identifiers._base import BaseIdentifier, arms_of, run_of
from skpure.identifiers._decision import PER_ARM
from skpure.identifiers._parameters import resolve_setting

_OF_FEATURES = ("C", "misspecification")  # kept by the method, not in the setting
AMENDABLE = (
    "epsilon",
    "noise",
    "reward_range",
    "n_best",
    "threshold",
    "baseline",
    "max_pulls",
    "outcomes",
    "max_cost",
    *PER_ARM,
    *_OF_FEATURES,
)


def amend(
    database: Database, run: Run, shown: BaseIdentifier, params: dict[str, Any]
) -> None:
    """Give the run new parameters, within a transaction."""
    old = shown.get_params(deep=False)
    params = _with_consequences(params, old)
    if params.keys() & set(PER_ARM):
        params |= by_position(
            arms_of(shown).table(np.arange(run.setting.n_arms)), params
        )
    if params.get("C") is not None and old["C"] is None and lacks_embedding(shown):
        raise ValueError(
            Message(
                "`C` cannot be stated now: the file does not hold the embedding, so "
                "what that truncated is not known. Start a new campaign with it."
            )
        )
    identifier = unfitted(shown, run).set_params(**params)
    setting = resolve_setting(identifier, run.setting.n_arms, None)
    assumes_anew = any(params[n] != old[n] for n in params.keys() & _OF_FEATURES)
    amendments.reprice(run, setting)
    if amendments.only_loosens(run, setting) and not assumes_anew:
        amendments.loosen(run, setting)
    elif setting != run.setting or assumes_anew:
        features, lost, _ = run.method.features()
        if lost or embeds(identifier):
            identifier.set_params(embedding=Precomputed(features, lost))
        amendments.restate(run, setting, stored_method(identifier.start(features)))
    if "max_pulls" in params:
        amendments.set_budget(run, identifier.max_pulls)
    header = read_header(database)
    header.estimator["parameters"].update({n: as_data(n, params[n]) for n in params})
    kept = {key: name for key, name in header.price_names.items() if key not in params}
    write_header(database, replace(header, price_names=kept | price_names(params)))


def unfitted(shown: BaseIdentifier, run: Run) -> BaseIdentifier:
    """An identifier that would start the same run."""
    seed = run.setting.entropy
    return clone(shown).set_params(random_state=seed, max_pulls=run.budget)


def stored_method(started: BaseIdentifier) -> Method:
    """An identifier's method, without what a file does not hold."""
    return RunFormat(started).as_stored(run_of(started).method)


def _with_consequences(params: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """A new question replaces the old one, and nothing changes its meaning unsaid."""
    known = [name for name in AMENDABLE if name in old]
    if unknown := [name for name in params if name not in known]:
        template = "{} cannot be changed in this campaign; {} can."
        raise ValueError(
            Message(template, Option(unknown[0]), join(", ", map(Option, known)))
        )
    asks = [
        params.get(name) is not None for name in ("threshold", "prefer", "trade_off")
    ]
    if any(asks) or params.get("n_best", 1) != 1:
        return {
            "n_best": 1,
            "threshold": None,
            "prefer": None,
            "trade_off": None,
        } | params
    had_baseline = old.get("baseline") is not None
    has_baseline = (old | params).get("baseline") is not None
    keeps_threshold = (old | params).get("threshold") is not None
    if keeps_threshold and has_baseline != had_baseline:
        raise ValueError(
            Message(
                "With a baseline, a threshold counts from that <arm>'s mean, and "
                "without one from zero. So {} would come to mean something else. Give "
                "`threshold` again in the same step, as it is then meant.",
                Option("threshold", old["threshold"]),
            )
        )
    return params

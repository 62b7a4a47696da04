"""Every stored field, by name. A key, once released, keeps its name and its meaning.

Renaming an attribute elsewhere fails here, and never changes a file. The manual's
page on the campaign file says what the records are. `_upgrade` gives older files
each new key, with the value that keeps their meaning.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skpure._inference.decision.stop import Stop
from skpure._inference.proof.audit import Misfit
from skpure._inference.proof.bands import BandBets
from skpure._inference.proof.case_draws import Draws
from skpure._inference.proof.ceilings import Ceilings, Wagers
from skpure._inference.proof.contrasts import ContrastBets
from skpure._inference.proof.evidence import Evidence
from skpure._inference.proof.table import TableBets
from skpure._inference.question import Question, question_of
from skpure._inference.tally import Sample
from skpure._inference.target import Target
from skpure._methods.audit import Audited
from skpure._methods.bayesian import Bayesian
from skpure._methods.certified import Certified, CertifiedState
from skpure._methods.components import Components
from skpure._methods.elimination.action import ActionMethod
from skpure._methods.elimination.adaptive import AdaptiveMethod, FixedMethod
from skpure._methods.elimination.anytime import AnytimeMethod
from skpure._methods.elimination.linear import LinearState
from skpure._methods.elimination.neural import NeuralMethod, NeuralState
from skpure._methods.elimination.rage import RageMethod
from skpure._methods.elimination.rounds import EliminationPlan, EliminationState
from skpure._methods.estimates import ModelState
from skpure._methods.models import ArmModel, TableModel
from skpure._methods.proofs.bands import BandPlan, BandProof
from skpure._methods.proofs.contrasts import ContrastPlan, ContrastProof
from skpure._methods.proofs.decisions import CeilingPlan, PullDecisionProof
from skpure._methods.proofs.exact import ExactProof
from skpure._methods.proofs.paired import PairedProof
from skpure._methods.proofs.table import TablePlan, TableProof
from skpure._methods.proofs.table_decisions import (
    DrawnWagers,
    TableCeilingPlan,
    TableDecisionProof,
)
from skpure._run.records import Deferred, Notes, Plan, RoundSummary, Setting, State
from skpure._typing import FloatArray, Matrix
from skpure.campaign._schema import Key, Later, OneOf, Record, Several, Stored
from skpure.embeddings._network_inputs import InputMap
from skpure.embeddings._network_records import NetworkFit, NetworkStart


@dataclass(frozen=True)
class Header:
    """What a campaign is, apart from its run."""

    code: str
    release: str
    estimator: dict[str, Any]  # as `describe` gives it
    from_pipeline: bool  # whether steps that are not stored came before the identifier
    columns: list[str]
    spectrum: FloatArray | None
    metadata: str  # the user's JSON, as text, so that no key of theirs is a tag of ours
    case_columns: list[str]
    arm_form: str  # "table", "dicts" or "names": how the arms were given
    index_names: list[str | None]  # of the first columns
    kinds: dict[str, str]  # of the columns that an encoder read
    case_kinds: dict[str, str]
    reward_name: str
    n_fitted: int  # the first arms, on which the transformers were fitted
    price_names: dict[str, str]  # of the parameters that are a number for each arm


@dataclass(frozen=True)
class Inputs:
    """The columns that the identifier was given, and `X` if nothing else holds it."""

    n_features: int | None
    feature_names: list[str] | None
    numbers: Deferred[Matrix | None]


class _QuestionKeys:
    """A question lies as the parameters that ask it."""

    def dump(self, value: Question) -> dict[str, Any]:
        return value.parameters

    def load(self, stored: Stored) -> Question:
        names = inspect.signature(question_of).parameters
        return question_of(**{name: stored[name] for name in names if name in stored})


class _TargetKeys:
    """A run without cases has no target."""

    _record = Record(
        Target,
        "n_cases new_cases",
        noise="cell_noise",
        weights="case_weights",
        groups="case_groups",
    )

    def dump(self, value: Target | None) -> dict[str, Any]:
        return self._record.dump(value) if value else {"n_cases": None}

    def load(self, stored: Stored) -> Target | None:
        return self._record.load(stored) if stored["n_cases"] else None


# The columns of the table of pulls, and the ledger's name for each.
PULL_COLUMNS = {name: name for name in ("round", "arm", "status", "reward", "block")}
PULL_COLUMNS |= {"case_index": "case", "failed": "failed"}

HEADER = Record(
    Header,
    "code release estimator from_pipeline columns spectrum metadata case_columns "
    "arm_form index_names kinds case_kinds reward_name n_fitted price_names",
)
# The kind of record that holds `ArmEncoder.to_dict()`, if an encoder made the features.
ENCODER = "encoder"
INPUTS = Record(Inputs, "n_features feature_names", numbers=Later(Key("numbers")))
SETTING = Record(
    Setting,
    "n_arms epsilon delta sign entropy noise noise_is_from_range low high relative "
    "outcomes cost max_cost",
    target=_TargetKeys(),
    question=_QuestionKeys(),
)
NOTES = Record(
    Notes,
    "n_closed proof_start n_restarts n_learnt n_drawn excluded newcomers "
    "violation overshoot "
    "retried corrected voided substituted from_table cells_differ",
    related=Key(
        "related",
        read=lambda sources: tuple(Sample(*each) for each in sources),
        write=lambda sources: [[s.arms, s.rewards, s.blocks] for s in sources],
    ),
)
ROUND_SUMMARY = Record(RoundSummary, "round n_pulls n_candidates best_arm dimension")


def _by_candidate(name: str, ndim: int) -> Key:
    """An array whose first axis, that of the candidates, is left out for just one."""
    return Key(
        name,
        read=lambda stored: np.array(stored, ndmin=ndim),
        write=lambda value: value[0] if len(value) == 1 else np.asarray(value),
    )


_CANDIDATES = replace(
    _by_candidate("candidate", 1), read=lambda stored: tuple(np.ravel(stored).tolist())
)
_BAND_BETS = Record(BandBets, "edges below rivals", above=_by_candidate("above", 3))
_DRAWS = Record(Draws, "cases offsets scales least most", arms="drawn")
_WAGERS = Several(Record(Wagers, "stakes pivots"), "other_sides")

# Plans, by their kind. The keys of one lie under "data", beside its arms and counts.
_PLAN = Record(Plan, "kind cases")
_PLANS = {
    "elimination": _PLAN.extended(
        EliminationPlan,
        "tolerance noise survivors weights cut_short log_term dimension error "
        "held_back wanted",
        number="round",
    ),
    "levels": _PLAN.extended(
        BandPlan,
        "noise",
        candidates=_CANDIDATES,
        bets=Later(Several(_BAND_BETS, "other_goals")),
    ),
    "table": _PLAN.extended(
        TablePlan,
        candidates=_CANDIDATES,
        bets=Later(
            Record(
                TableBets,
                stakes=Several(_BAND_BETS, "other_goals"),
                draws=_DRAWS,
            )
        ),
    ),
    "ceilings": _PLAN.extended(CeilingPlan, "noises", wagers=Later(_WAGERS)),
    "table_ceilings": _PLAN.extended(
        TableCeilingPlan,
        bets=Later(Record(DrawnWagers, "pairs", wagers=_WAGERS, draws=_DRAWS)),
    ),
    "contrasts": _PLAN.extended(
        ContrastPlan,
        "candidate noise",
        bets=Later(Record(ContrastBets, "rivals ridges if_bad if_good")),
    ),
}

# States.
_STATE = Record(State, "best_arm means in_play finished violation selected")
_MISFIT = Key("misfit", read=Misfit._make, write=list)
_ELIMINATION_STATE = _STATE.extended(
    EliminationState,
    "eliminated_at tolerance epsilon audited audit_failed",
    misfit=_MISFIT,
)
_LINEAR_STATE = _ELIMINATION_STATE.extended(LinearState, "coef intercept")
_FIT = Record(NetworkFit, "weights reward_mean reward_scale losses")
_NEURAL_STATE = _ELIMINATION_STATE.extended(
    NeuralState,
    "bars",
    fits=Key(
        "fits",
        read=lambda fits: [_FIT.load(fit) for fit in fits],
        write=lambda fits: [_FIT.dump(fit) for fit in fits],
    ),
)
_MODEL_STATE = _STATE.extended(
    ModelState,
    "outcomes "
    "sds p_good model_arm model_selected model_regret features_trusted lift_sds "
    "measured_regret predicted_regret midpoints",
)
_EVIDENCE = Record(
    Evidence,
    "edges kept if_good former",
    candidates=_CANDIDATES,
    if_bad=_by_candidate("if_bad", 4),
    cleared=_by_candidate("cleared", 3),
    unclaimed="forgone",
)


class _AccountKeys:
    """A decision's accounts are of sides, and any other question's are of goals."""

    _goals = Several(_EVIDENCE, "other_goals")
    _sides = Several(Record(Ceilings, "slopes intercepts lowest passed"), "other_sides")

    def dump(self, value: tuple[Any, ...]) -> dict[str, Any]:
        return (self._sides if type(value[0]) is Ceilings else self._goals).dump(value)

    def load(self, stored: Stored) -> tuple[Any, ...]:
        return (self._sides if "other_sides" in stored else self._goals).load(stored)


_CERTIFIED_STATE = _MODEL_STATE.extended(
    CertifiedState,
    "abandoned audited audit_failed",
    misfit=_MISFIT,
    accounts=_AccountKeys(),
)

# Methods, which are the record of kind "features". Its key "audit" says whether the
# method is audited.
_X, _Z, _POINTS = (Later(Key(name)) for name in ("X", "Z", "points"))
_ACTION = Record(ActionMethod, X=_X)
_RAGE = Record(
    RageMethod,
    "zeta",
    initial_tolerance="tolerance",
    components=Record(Components, "point_of dimensions tails residual", points=_POINTS),
)
_ANYTIME = _RAGE.extended(AnytimeMethod, n_components="forced")
_ADAPTIVE = _RAGE.extended(
    AdaptiveMethod,
    "C misspecification",
    gap_by_norm="largest_gap",
    objection="violation",
)
_FIXED = _ADAPTIVE.extended(FixedMethod, n_components="forced")
_INPUT_MAP = Record(InputMap, "shift scale constants logs")
_NETWORK = Record(
    NetworkStart, "seed weights", inputs=Key("inputs", _INPUT_MAP.load, _INPUT_MAP.dump)
)
_NEURAL = Record(
    NeuralMethod,
    "zeta allocation point_of",
    initial_tolerance="tolerance",
    X=_X,
    network=Later(Key("network", _NETWORK.load, _NETWORK.dump)),
)
_MODEL = OneOf(
    "model",
    {"arms": Record(ArmModel, Z=_Z), "cells": Record(TableModel, Z=_Z)},
)
_BAYESIAN = Record(Bayesian, model=_MODEL, stop=Record(Stop, "trust_features"))
_PROOFS = {
    "exact": Record(ExactProof),
    "levels": Record(BandProof),
    "table": Record(TableProof),
    "paired": Record(PairedProof),
    "ceilings": Record(PullDecisionProof),
    "table_ceilings": Record(TableDecisionProof),
    "contrasts": Record(
        ContrastProof,
        "C misspecification slack point_of",
        points=_POINTS,
        objection="violation",
    ),
}
_CERTIFIED = Record(
    Certified, model=_MODEL, proof=OneOf("proof", _PROOFS), lost="residual"
)

# The method and the state of each class that a file may name.
RECORDS_OF: dict[str, tuple[Any, Record]] = {
    "ActionElimination": (_ACTION, _ELIMINATION_STATE),
    "AdaptiveElimination": (_ADAPTIVE, _LINEAR_STATE),
    "AnytimeElimination": (_ANYTIME, _LINEAR_STATE),
    "BayesianIdentifier": (_BAYESIAN, _MODEL_STATE),
    "CertifiedIdentifier": (_CERTIFIED, _CERTIFIED_STATE),
    "FixedElimination": (_FIXED, _LINEAR_STATE),
    "NeuralElimination": (_NEURAL, _NEURAL_STATE),
    "RAGE": (_RAGE, _LINEAR_STATE),
}


class RunFormat:
    """Converts the records of one identifier's run, each according to its kind."""

    def __init__(self, identifier: Any) -> None:
        self._method, state = RECORDS_OF[type(identifier).__name__]
        self._plain = {
            "setting": SETTING,
            "notes": NOTES,
            "outcome": ROUND_SUMMARY,
            "state": state,
        }
        # A network's recipe is one of the identifier's parameters.
        is_neural = self._method is _NEURAL
        self._not_stored = {"template": identifier.embedding} if is_neural else {}

    def dump(self, kind: str, value: Any) -> Any:
        """A record as nested arrays and JSON values."""
        if kind == "features":
            audit = isinstance(value, Audited)
            return self._method.dump(value.method if audit else value) | {
                "audit": audit
            }
        if kind == "plan":  # with lists, as thousands of small arrays are slow to open
            data = _PLANS.get(value.kind, _PLAN).dump(value)
            arms, counts = value.arms.tolist(), value.counts.tolist()
            return {"arms": arms, "counts": counts, "data": data}
        return self._plain[kind].dump(value) if kind in self._plain else value

    def as_stored(self, method: Any) -> Any:
        """The method without what a file does not hold."""
        return self.load("features", self.dump("features", method), lambda same: same)

    def load(self, kind: str, parsed: Any, decode: Callable[[Any], Any]) -> Any:
        """The inverse of `dump`, on parsed JSON whose arrays `decode` can read."""
        if kind == "plan":
            data = decode(parsed["data"])
            pulls = {
                name: np.array(parsed[name], np.intp) for name in ("arms", "counts")
            }
            return _PLANS.get(data.get("kind"), _PLAN).load(data, **pulls)
        stored = decode(parsed)
        if kind == "features":
            method = self._method.load(stored, **self._not_stored)
            return Audited(method) if stored["audit"] else method
        return self._plain[kind].load(stored) if kind in self._plain else stored

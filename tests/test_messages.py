import ast
import copy
import json
import math
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import skpure
from skpure._messages import Message, Option, Reader, join
from skpure._views.command_line import CommandLine

HOSTILE = "{0} {x.__class__} `noise` <arm> max_pulls=3"


class Kitchen(Reader):
    template = "everyday"


@pytest.mark.parametrize(
    ("option", "in_python", "typed"),
    [
        (Option("max_pulls"), "max_pulls", "--budget"),
        (Option("noise", np.float64(0.5)), "noise=0.5", "--noise 0.5"),
        (Option("noise", 0), "noise=0", "--noise 0"),
        (
            Option("reward_range", (0.0, math.inf)),
            "reward_range=(0, inf)",
            "--reward-range 0 inf",
        ),
        (Option("sheet", "Plate 1"), "sheet='Plate 1'", '--sheet "Plate 1"'),
        (
            Option("trust_features", False),
            "trust_features=False",
            "--no-trust-features",
        ),
        (Option("greater_is_better", False), "greater_is_better=False", "--minimize"),
        (Option("method", "RAGE"), "RAGE", "--method rage"),
    ],
)
def test_each_front_end_names_an_option_in_its_way(option, in_python, typed):
    message = Message("Give {}.", option)
    assert message == f"Give {in_python}."
    assert CommandLine().word(message) == f"Give {typed}."


def test_nouns_get_their_articles_capitals_and_plurals():
    message = Message(
        "<An arm> took {:pull} and {:row}. <Arms> need <a pull>.", 1200, 1
    )
    assert message == "An arm took 1,200 pulls and 1 row. Arms need a pull."
    assert Kitchen(arm="recipe", pull="attempt").word(message) == (
        "A recipe took 1,200 attempts and 1 row. Recipes need an attempt."
    )


@pytest.mark.parametrize(
    "reader", [Reader(), CommandLine(), Kitchen(arm="recipe", pull="attempt")]
)
def test_users_text_stays_as_it_is(reader):
    assert reader.word(join("; ", [Message("{}", HOSTILE), "x"])) == f"{HOSTILE}; x"
    assert reader.word(ValueError(HOSTILE)) == HOSTILE


def through_a_warning(message):
    with pytest.warns(UserWarning, match="noise") as caught:
        warnings.warn(message, stacklevel=1)
    return Message.of(caught[0].message)


def through_json(message):
    return Message.from_json(json.loads(json.dumps(message.to_json(), allow_nan=False)))


@pytest.mark.parametrize(
    "travel",
    [
        copy.deepcopy,
        through_a_warning,
        through_json,
        lambda message: Message.of(pickle.loads(pickle.dumps(ValueError(message)))),
    ],
)
def test_a_message_arrives_whole(travel):
    cause = ValueError(Message("`noise=0` fails {}", HOSTILE, everyday="<arms> vary"))
    bounds = Option("reward_range", (-math.inf, 1.0))
    sent = Message("{}: {} at {x:.1f}; `tell()`", cause, bounds, x=np.float32(2))
    arrived = travel(sent)
    assert arrived == sent
    assert CommandLine().word(arrived) == (
        f'--noise 0 fails {HOSTILE}: --reward-range -inf 1 at 2.0; "skpure tell"'
    )
    assert (
        Kitchen(arm="recipe", pull="attempt").word(arrived).startswith("recipes vary: ")
    )


def calls_of_message():
    for path in Path(skpure.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "Message":
                yield f"{path.name}:{call.lineno}", call


@pytest.mark.slow
def test_every_template_can_be_filled():
    """Most are rare errors, and an everyday one is not read until it is shown."""
    faults = []
    for place, call in calls_of_message():
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        templates = [
            call.args[0],
            named.pop("everyday", 0),
            named.pop("command_line", 0),
        ]
        is_unpacked = any(isinstance(value, ast.Starred) for value in call.args)
        n_given = 20 if is_unpacked else len(call.args) - 1
        values = dict.fromkeys([*named, *map(str, range(n_given))], Message("value"))
        for template in templates:
            if isinstance(template, ast.JoinedStr):  # users' text would become markup
                faults.append(f"{place}: an f-string")
            elif isinstance(template, ast.Constant) and None not in named:
                try:
                    text = Reader().fill(template.value, values)
                except KeyError as error:
                    text = f"`{error}` has no value"
                if re.search(r"`|<\w[\w ]*>", text):
                    faults.append(f"{place}: {text}")
    assert not faults

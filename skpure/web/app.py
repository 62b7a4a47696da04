"""The application: its addresses, limits and pages for errors."""

from pathlib import Path

import jinja2
from flask import Flask
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from skpure._views.report.page import TEMPLATES
from skpure.exceptions import CampaignError
from skpure.web.entry import MAX_FILE_BYTES, TOO_LARGE, Entry
from skpure.web.guard import Guard
from skpure.web.jobs import Jobs
from skpure.web.screen import Screen, progress, render
from skpure.web.screens import (
    additions,
    answer,
    downloads,
    goal,
    mending,
    plates,
    results,
    rules,
    setup,
)
from skpure.web.words import label_of

MAX_REQUEST_BYTES = 3 * MAX_FILE_BYTES  # two files, which a form carries as base64
_OWN, _PLATE = (
    "/campaigns/<file>/",
    "/campaigns/<file>/plates/<int(signed=True):number>",
)
_SCREENS = [
    Screen("home", "/", answer.show_folder),
    Screen("setup", "/new", setup.show, setup.create, "Reading your lists"),
    Screen("answer", _OWN, answer.show),
    Screen(
        "plates", f"{_OWN}plates", plates.show_all, plates.ask, "Planning the plate"
    ),
    Screen("plate", _PLATE, plates.show_one),
    Screen(
        "results", f"{_PLATE}/results", results.show, results.take, "Reading results"
    ),
    Screen("mend", f"{_PLATE}/mend", mending.show, mending.mend, "Mending"),
    Screen("report", f"{_OWN}report", answer.show_report),
    Screen("goal", f"{_OWN}goal", goal.show, goal.change, "Changing the goal"),
    Screen("rules", f"{_OWN}rules", rules.show, rules.change, "Applying the rule"),
    Screen("add", f"{_OWN}add", additions.show, additions.add, "Adding"),
    Screen("import", f"{_OWN}import", additions.show, additions.observe, "Importing"),
]
_PROBLEMS = {
    404: "There is no such page. The campaign may have been moved or renamed.",
    413: f"{TOO_LARGE} Nothing was stored. Go back, and choose a smaller one.",
    500: "This page could not be made. The window that runs skpure has the details.",
}


def create_app(folder: Path, guard: Guard, jobs: Jobs) -> Flask:
    """The page for the campaigns of a folder."""
    app = Flask(__package__)
    app.config.update(
        FOLDER=folder,
        JOBS=jobs,
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES,
        MAX_FORM_PARTS=5000,
    )
    own = jinja2.PrefixLoader({"web": jinja2.PackageLoader("skpure.web")})
    app.jinja_options = {
        "loader": jinja2.ChoiceLoader([own, *filter(None, [TEMPLATES.loader])]),
        "extensions": ["jinja2.ext.do"],
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.globals.update(
        label_of=label_of, max_file_bytes=MAX_FILE_BYTES, too_large=TOO_LARGE
    )
    app.before_request(guard.refuse_strangers)
    app.after_request(guard.seal)
    for screen in _SCREENS:
        app.get(screen.rule, endpoint=screen.name)(screen.get)
        if screen.act:
            app.post(screen.rule, endpoint=f"{screen.name}-post")(screen.post)
    app.get("/jobs/<key>")(progress)
    app.get(f"{_OWN}<any(forecast, 'trade-off'):name>")(answer.late_part)
    app.get(f"{_OWN}report.html")(downloads.report_file)
    app.get(f"{_OWN}results.<any(csv, xlsx):kind>")(downloads.all_results)
    app.get(f"{_PLATE}/sheet.<any(csv, xlsx):kind>")(downloads.sheet)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(CampaignError, _explain)
    return app


def _explain(error: HTTPException | CampaignError) -> ResponseReturnValue:
    if isinstance(error, CampaignError):
        code, problem = 409, str(error)
    else:
        code = error.code or 500
        problem = _PROBLEMS.get(code, str(error.description))
    return render("problem", Entry(), None, problem=problem), code

"""The one way in which every screen is shown and its form is taken."""

import copy
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from flask import abort, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from skpure._workflow.turns import stamp_of
from skpure.campaign import Campaign
from skpure.web.entry import Entry
from skpure.web.folder import campaigns_in
from skpure.web.jobs import Action, Job, Jobs
from skpure.web.words import PageWords

_CHECKED_EARLIER = (
    "The campaign has changed since this was checked, so it may be stored already. It "
    "will not be stored twice."
)
_PATIENCE = 1.5  # seconds after which a step shows its progress


class Screen(NamedTuple):
    """An address, whose template has the same `name`.

    `show` gives the template's values, and `act` takes its form. Each gets the campaign
    that the address names, or else the folder, then the entry and the other arguments.
    """

    name: str
    rule: str
    show: Callable[..., dict[str, Any]]
    act: Action | None = None
    doing: str = "Working"

    def get(self, file: str | None = None, **arguments: Any) -> ResponseReturnValue:
        """The screen, as it is or as a job has left it."""
        entry = Entry()
        if job := _job("job"):
            if (outcome := job.outcome(_PATIENCE)) is None:
                return render("working", entry, file, doing=self.doing, job=job)
            if outcome.destination:
                screen, given = outcome.destination
                given = {"file": file, "done": request.args["job"]} | given
                return redirect(url_for(screen, **given), 303)
            entry = copy.deepcopy(outcome) if job.address == request.path else entry
        elif (job := _job("done")) and (outcome := job.outcome()):
            entry.notes, entry.doubts = outcome.notes, outcome.doubts
        # Going back to a checked form gives the same form, and so the same job.
        entry.values["once"] = request.args.get("job") or secrets.token_hex(8)
        target: Path | Campaign = folder()
        if file:
            target = Campaign.open(path_of(file))
            entry.words = PageWords.of(target)
            now = stamp_of(target)
            if (
                entry.values.setdefault("stamp", now) != now
                and "is_ready" in entry.shown
            ):
                entry.doubts.insert(0, _CHECKED_EARLIER)
        values = self.show(target, entry, **arguments)
        return render(self.name, entry, file, **values)

    def post(self, file: str | None = None, **arguments: Any) -> ResponseReturnValue:
        """Start the action, and lead to an address that is safe to reload."""
        assert self.act
        entry = Entry(request.form)
        for name, upload in request.files.items():
            if upload.filename:
                entry.attach(name, upload.filename, upload.read())
        path = path_of(file) if file else folder()
        key = _jobs().submit(request.path, self.act, path, entry, **arguments)
        arguments.update(file=file, of=request.args.get("of"), job=key)
        return redirect(url_for(self.name, **arguments), 303)


def progress(key: str) -> ResponseReturnValue:
    """For how many seconds a job has run, or nothing once it is over."""
    job = _jobs().get(key)
    return str(job.seconds) if job and not job.outcome(_PATIENCE) else ""


def render(template: str, entry: Entry, file: str | None, **values: Any) -> str:
    """A page, within the tabs of the campaign in `file`."""
    title = Path(file).stem if file else ""
    common = {"entry": entry, "words": entry.words, "file": file, "title": title}
    return render_template(f"web/{template}.html", **common | values)


def folder() -> Path:
    """The folder that is served."""
    return Path(current_app.config["FOLDER"])


def path_of(file: str) -> Path:
    """One of its campaigns, by the name that is in an address."""
    return campaigns_in(folder()).get(file) or abort(404)


def _jobs() -> Jobs:
    jobs: Jobs = current_app.config["JOBS"]
    return jobs


def _job(argument: str) -> Job | None:
    return _jobs().get(request.args.get(argument, ""))

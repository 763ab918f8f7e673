"""The pages that only look: who just passed, each pole's health, and the log."""

from __future__ import annotations

from datetime import date
from http import HTTPStatus

import flask
from flask import request

from irispole_site.console.context import PAGE_ROWS, console
from irispole_site.log import COLUMNS, DECISION, KINDS, Filter, cells, csv_lines, start_of
from irispole_site.roster import canonical

pages = flask.Blueprint("watch", __name__)
_DAYS = "from", "to"
_FILTERS = "kind", "pole", "person", *_DAYS


@pages.get("/")
def activity() -> str:
    site = console().site
    return flask.render_template(
        "activity.html",
        entries=site.log.newest(Filter(DECISION), PAGE_ROWS),
        today=site.log.outcomes(Filter(DECISION, since=start_of(date.today()))),
        people=len(site.roster),
        poles=site.fleet().poles,
    )


@pages.get("/poles")
def poles() -> str:
    site = console().site
    known = site.fleet().poles
    troubled_first = sorted(known.items(), key=lambda item: not item[1].flags)
    last = {name: site.log.newest(Filter(DECISION, pole=name), 1) for name in known}
    return flask.render_template("poles.html", poles=troubled_first, last=last)


@pages.get("/log")
def log() -> str:
    site = console().site
    time_s, number = request.args.get("before_s", type=float), request.args.get("before", type=int)
    before = (time_s, number) if time_s and number and 0 < number < 2**63 else None
    entries = site.log.newest(_filter(), PAGE_ROWS + 1, before)
    return flask.render_template(
        "log.html",
        entries=entries[:PAGE_ROWS],
        more=len(entries) > PAGE_ROWS,
        chosen={name: request.args[name] for name in _FILTERS if request.args.get(name)},
        kinds=KINDS,
        poles=site.fleet().poles,
    )


@pages.get("/log.csv")
def export() -> flask.Response:
    rows = map(cells, console().site.log.entries(_filter()))
    disposition = f'attachment; filename="irispole-log-{date.today()}.csv"'
    return flask.Response(csv_lines(COLUMNS, rows), 200, {"Content-Disposition": disposition}, "text/csv")


def _filter() -> Filter:
    try:
        first, last = (date.fromisoformat(day) if (day := request.args.get(end)) else None for end in _DAYS)
        return Filter.of_days(
            first,
            last,
            kind=request.args.get("kind"),
            pole=request.args.get("pole"),
            person=canonical(request.args.get("person", "")),
        )
    except (ValueError, OverflowError):
        flask.abort(HTTPStatus.BAD_REQUEST, "Give each day as YYYY-MM-DD.")

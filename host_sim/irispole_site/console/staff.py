"""The pages that find, add, edit, enrol and remove people. An ID is any text, so it travels in the query."""

from __future__ import annotations

import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path

import flask
from flask import request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import FileStorage

from irispole.core.errors import UsageError
from irispole.core.values import SIDES, UNKNOWN
from irispole_site.console.context import PAGE_ROWS, console, session
from irispole_site.console.wording import eye_cards
from irispole_site.examiner import Capture
from irispole_site.log import Filter
from irispole_site.roster import Details, Person

pages = flask.Blueprint("staff", __name__)
MOST_PHOTOS = 12
_RECENT_EVENTS = 8


@pages.get("/people")
def listing() -> str:
    text = request.args.get("q", "")
    found = console().site.roster.search(text)
    last_page = max(math.ceil(len(found) / PAGE_ROWS), 1)
    page = min(max(request.args.get("page", 1, type=int), 1), last_page)
    shown = found[(page - 1) * PAGE_ROWS : page * PAGE_ROWS]
    return flask.render_template(
        "people.html", text=text, total=len(found), people=shown, page=page, last_page=last_page
    )


@pages.get("/people/new")
def new(problem: str | None = None) -> str:
    return flask.render_template("new.html", problem=problem)


@pages.post("/people/new")
def add() -> ResponseReturnValue:
    try:
        details = Details.checked(request.form["person"], request.form["name"], request.form["card"])
        console().site.roster.add(details, session().officer)
    except UsageError as error:
        return new(str(error)), HTTPStatus.UNPROCESSABLE_ENTITY
    return _back_to(details.person, "Added. Now enrol their eyes.")


@pages.get("/person")
def person(problem: str | None = None) -> str:
    site, who = console().site, _chosen()
    whose, outcome = session().outcome or (None, None)
    session().outcome = None
    outcome = outcome if whose == who.person else None
    return flask.render_template(
        "person.html",
        who=who,
        problem=problem,
        outcome=outcome,
        cards=outcome and eye_cards([*outcome.refused, *outcome.accepted]),
        walking=console().walks.of(who.person),
        poles=site.fleet().poles,
        entries=site.log.newest(Filter(person=who.person), _RECENT_EVENTS),
    )


@pages.errorhandler(UsageError)
def refuse(error: UsageError) -> ResponseReturnValue:
    """On the page that the officer came from, with what they typed."""
    return person(str(error)), HTTPStatus.UNPROCESSABLE_ENTITY


@pages.post("/person/edit")
def edit() -> ResponseReturnValue:
    details = Details.checked(_chosen().person, request.form["name"], request.form["card"])
    console().site.roster.edit(details, session().officer)
    return _back_to(details.person, "Saved.")


@pages.post("/person/remove")
def remove() -> ResponseReturnValue:
    """The receiver's housekeeping then erases their irises."""
    who = _chosen()
    with console().enrolling:
        console().site.roster.remove([who.person], session().officer)
    console().walks.end(who.person)
    session().notice = f"Removed {who.name or who.person}."
    return flask.redirect(flask.url_for(".listing"), HTTPStatus.SEE_OTHER)


@pages.post("/person/photos")
def enrol_photos() -> ResponseReturnValue:
    photos = [photo for photo in request.files.getlist("photos") if photo.filename]
    if not 0 < len(photos) <= MOST_PHOTOS:
        raise UsageError(f"choose 1 to {MOST_PHOTOS} photos")
    side = request.form["side"] if request.form.get("side") in SIDES else UNKNOWN
    captures: list[Capture] = []
    with console().enrolling:
        for number, photo in enumerate(photos, 1):
            # A tablet's camera gives every photo one name.
            twin = sum(other.filename == photo.filename for other in photos) > 1
            captures += _examined(
                photo, f"{photo.filename} ({number})" if twin else str(photo.filename), side
            )
    return _enrol(captures)


@pages.post("/person/walk/start")
def start_walk() -> ResponseReturnValue:
    who, pole = _chosen(), request.form.get("pole", "")
    if pole not in console().site.fleet().poles:
        raise UsageError("choose a pole")
    console().walks.start(who.person, pole)
    session().pole = pole
    return flask.redirect(flask.url_for(".walk", id=who.person), HTTPStatus.SEE_OTHER)


@pages.get("/person/walk")
def walk() -> ResponseReturnValue:
    who = _chosen()
    begun = console().walks.of(who.person)
    if begun is None:
        return _back_to(who.person)
    waiting = bool(begun.left_s)
    cards = [] if waiting else eye_cards(console().walks.captures(begun))
    return flask.render_template("walk.html", who=who, walk=begun, waiting=waiting, cards=cards)


@pages.post("/person/walk/confirm")
def confirm_walk() -> ResponseReturnValue:
    ended = console().walks.end(_chosen().person)
    if ended is None or ended.id != request.form["walk"] or not ended.eyes:
        raise UsageError("those eyes are no longer held; have them walk past again")
    return _enrol(console().walks.captures(ended))


@pages.post("/person/walk/cancel")
def cancel_walk() -> ResponseReturnValue:
    who = _chosen()
    console().walks.end(who.person)
    return _back_to(who.person)


def _chosen() -> Person:
    found = console().site.roster.get(request.args.get("id", ""))
    return found or flask.abort(HTTPStatus.NOT_FOUND, "Nobody has that ID. They may have been removed.")


def _back_to(person: str, notice: str | None = None) -> ResponseReturnValue:
    session().notice = notice
    return flask.redirect(flask.url_for(".person", id=person), HTTPStatus.SEE_OTHER)


def _enrol(captures: Sequence[Capture]) -> ResponseReturnValue:
    with console().enrolling:
        person, afresh = _chosen().person, "afresh" in request.form
        session().outcome = (
            person,
            console().enroller.enrol(Details(person), captures, session().officer, afresh),
        )
    return _back_to(person)


def _examined(photo: FileStorage, name: str, side: str) -> list[Capture]:
    """Through a file that is only in memory, so that it is read exactly as `enrol` reads it."""
    with os.fdopen(os.memfd_create("photo"), "wb") as file:
        shutil.copyfileobj(photo.stream, file)
        file.flush()
        captures = console().examiner.file(Path(f"/proc/self/fd/{file.fileno()}"), side)
    return [replace(capture, source=name) for capture in captures]

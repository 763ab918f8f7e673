"""The login, and the guard in front of every other page."""

from __future__ import annotations

import secrets
from http import HTTPStatus

import flask
from flask import request
from flask.typing import ResponseReturnValue

from irispole.core.errors import UsageError
from irispole_site.console.context import console, session
from irispole_site.console.sessions import SHIFT_S
from irispole_site.officers import Officers

pages = flask.Blueprint("login", __name__)
_COOKIE = "irispole_session"
_OPEN_TO_ALL = "login.form", "login.log_in", "static", "shared_style"


@pages.before_app_request
def guard() -> ResponseReturnValue | None:
    """A cookie alone changes nothing, since a browser also sends it with forms of other local ports."""
    flask.g.session = found = console().sessions.find(request.cookies.get(_COOKIE, ""))
    if request.endpoint in _OPEN_TO_ALL:
        return None
    if found is None:
        return flask.redirect(flask.url_for("login.form"), HTTPStatus.SEE_OTHER)
    if request.method == "POST":
        given = request.form.get("form_token", "")
        if not secrets.compare_digest(given.encode(), found.form_token.encode()):
            flask.abort(HTTPStatus.FORBIDDEN, "That page was from an earlier login. Open it again.")
    return None


@pages.get("/login")
def form(problem: str | None = None) -> str:
    no_officers = not Officers(console().site.store).names()
    return flask.render_template("login.html", problem=problem, no_officers=no_officers)


@pages.post("/login")
def log_in() -> ResponseReturnValue:
    try:
        begun = console().sessions.log_in(request.form["name"], request.form["password"])
    except UsageError as error:
        return form(str(error)), HTTPStatus.FORBIDDEN
    response = flask.redirect(flask.url_for("watch.activity"), HTTPStatus.SEE_OTHER)
    behind_tls = (request.origin or "").startswith("https:")
    response.set_cookie(_COOKIE, begun.token, SHIFT_S, secure=behind_tls, httponly=True, samesite="Strict")
    return response


@pages.post("/logout")
def log_out() -> ResponseReturnValue:
    console().sessions.log_out(session())
    response = flask.redirect(flask.url_for("login.form"), HTTPStatus.SEE_OTHER)
    response.delete_cookie(_COOKIE)
    return response

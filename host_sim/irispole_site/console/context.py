"""What every page works with."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field

import flask

from irispole_site.console.sessions import Session, Sessions
from irispole_site.console.walks import Walks
from irispole_site.enrolment import Enroller
from irispole_site.examiner import Examiner
from irispole_site.site import Site

PAGE_ROWS = 50


@dataclass(frozen=True)
class Console:
    site: Site
    examiner: Examiner
    enroller: Enroller
    sessions: Sessions
    walks: Walks
    enrolling: threading.Lock = field(default_factory=threading.Lock)


def console() -> Console:
    return flask.current_app.extensions["console"]


def session() -> Session:
    """Only the login page runs without one."""
    return flask.g.session

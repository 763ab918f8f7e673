"""Who is logged in. Sessions live in memory, so a restart logs everyone out."""

from __future__ import annotations

import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from irispole.core import clock
from irispole.core.errors import UsageError
from irispole_site.enrolment import Outcome
from irispole_site.log import LOGIN, Event
from irispole_site.officers import Officers, login_name
from irispole_site.site import Site

SHIFT_S = 12 * 3600
_FREE_TRIES, _PAUSE_S = 5, 30
_MOST_REMEMBERED_NAMES, _MOST_NAME_CHARACTERS = 10_000, 64


@dataclass
class Session:
    officer: str
    password_hash: str  # when that changes, the session ends
    ends_s: float
    token: str = field(default_factory=secrets.token_urlsafe)  # in the cookie
    form_token: str = field(
        default_factory=secrets.token_urlsafe
    )  # in each form, where no other site sees it
    pole: str | None = None  # where they last enrolled someone
    # For the next page to show, once:
    notice: str | None = None
    outcome: tuple[str, Outcome] | None = None  # and whose it is

    def take_notice(self) -> str | None:
        notice, self.notice = self.notice, None
        return notice


class Sessions:
    def __init__(self, site: Site) -> None:
        self._log, self._officers = site.log, Officers(site.store)
        self._sessions: dict[str, Session] = {}
        self._failures: OrderedDict[str, tuple[int, float]] = OrderedDict()  # how many, and the last
        self._one_at_a_time = threading.Lock()  # a hash takes 64 MB, and guesses must not race the count

    def log_in(self, typed_name: str, password: str) -> Session:
        name = login_name(typed_name)[:_MOST_NAME_CHARACTERS]
        with self._one_at_a_time:
            failures, last_s = self._failures.get(name, (0, 0.0))
            if failures >= _FREE_TRIES and clock.now_s() - last_s < _PAUSE_S:
                raise UsageError(f"too many wrong passwords; wait {_PAUSE_S} seconds")
            self._failures.pop(name, None)
            if password_hash := self._officers.verified(name, password):
                return self._begin(name, password_hash)
            self._failures[name] = failures + 1, clock.now_s()
            if len(self._failures) > _MOST_REMEMBERED_NAMES:
                self._failures.popitem(last=False)
        if self._officers.password_hash(name):  # any other name may be a password, typed in the wrong box
            self._log.add([Event(LOGIN, outcome="refused", by=name)])
        raise UsageError("the name or the password is wrong")

    def find(self, token: str) -> Session | None:
        session = self._sessions.get(token)
        if session is None or clock.now_s() > session.ends_s:
            return None
        return session if self._officers.password_hash(session.officer) == session.password_hash else None

    def log_out(self, session: Session) -> None:
        with self._one_at_a_time:
            self._sessions.pop(session.token, None)

    def _begin(self, name: str, password_hash: str) -> Session:
        self._log.add([Event(LOGIN, outcome="accepted", by=name)])
        now_s = clock.now_s()
        session = Session(name, password_hash, now_s + SHIFT_S)
        self._sessions = {token: each for token, each in self._sessions.items() if each.ends_s > now_s}
        self._sessions[session.token] = session
        return session

"""Who may log in to the console."""

from __future__ import annotations

import functools
import re
import unicodedata

from nacl.exceptions import InvalidkeyError
from nacl.pwhash import argon2id

from irispole.core.errors import UsageError
from irispole_site.log import OFFICER, Event, record
from irispole_site.store import Store

LEAST_PASSWORD_CHARACTERS = 10


class Officers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def names(self) -> list[str]:
        with self._store.reading() as database:
            return [name for (name,) in database.execute("SELECT name FROM officers ORDER BY name")]

    def put(self, name: str, password: str, by: str) -> None:
        """Adds an officer, or changes their password."""
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise UsageError(f"{name!r} cannot name an officer: use letters, digits, dots, dashes and @")
        if len(password) < LEAST_PASSWORD_CHARACTERS:
            raise UsageError(f"a password needs at least {LEAST_PASSWORD_CHARACTERS} characters")
        hashed = _hashed(password)
        with self._store.writing() as database:
            database.execute("INSERT OR REPLACE INTO officers VALUES (?, ?)", [login_name(name), hashed])
            record(database, Event(OFFICER, outcome="password_set", reason=login_name(name), by=by))

    def remove(self, name: str, by: str) -> None:
        with self._store.writing() as database:
            if not database.execute("DELETE FROM officers WHERE name = ?", [login_name(name)]).rowcount:
                raise UsageError(f"there is no officer {name!r}")
            record(database, Event(OFFICER, outcome="removed", reason=login_name(name), by=by))

    def password_hash(self, name: str) -> str | None:
        with self._store.reading() as database:
            row = database.execute("SELECT password_hash FROM officers WHERE name = ?", [name]).fetchone()
        return row and row[0]

    def verified(self, name: str, password: str) -> str | None:
        """The hash that the password fits. An unknown name takes as long to refuse as a wrong password."""
        stored = self.password_hash(name)
        try:
            argon2id.verify((stored or _decoy()).encode(), _typed(password))
        except InvalidkeyError:
            return None
        return stored


def login_name(text: str) -> str:
    """A tablet's keyboard capitalises the first letter, and adds a space."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def _typed(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def _hashed(password: str) -> str:
    return argon2id.str(_typed(password)).decode()


@functools.cache
def _decoy() -> str:
    return _hashed("")

"""Gives each delivery to the site's program, and keeps apart those that must not open a door."""

from __future__ import annotations

import http.client
import ipaddress
import json
import logging
import sqlite3
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import urlsplit

from irispole.core import clock
from irispole.core.errors import UsageError
from irispole.core.files import private_folder, replace_file, sync_folder
from irispole.protocol.wire import WireError
from irispole_site.inbox import Inbox, Item
from irispole_site.keyring import Keyring

FORMAT_VERSION = 1
ACCEPTED, HELD = "accepted", "held"
_BATCH = 32
_RETRY_S = 0.25
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Policy:
    most_age_s: float = 3.0
    allowed: tuple[str, ...] = ()  # of "textured" and "replayed"
    url: str | None = None  # to POST to, instead of the accepted folder

    def __post_init__(self) -> None:
        if self.url is None:
            return
        try:
            parts = urlsplit(self.url)
            host, _ = parts.hostname or "", parts.port
        except ValueError as error:
            raise UsageError(f"--post {self.url}: {error}") from None
        local = host == "localhost"
        with suppress(ValueError):
            local = ipaddress.ip_address(host).is_loopback
        if not (host and (parts.scheme == "https" or (parts.scheme == "http" and local))):
            raise UsageError("--post carries irises, so it must be https://, or http:// to this machine")


class Handover:
    """Runs on a thread of its own, so that a slow program delays no acknowledgement."""

    def __init__(self, site: Path, inbox: Inbox, keyring: Keyring, policy: Policy) -> None:
        self._site, self._inbox, self._keyring, self._policy = site, inbox, keyring, policy
        self._arrived, self._closing, self._told = threading.Event(), False, ""
        self._thread = threading.Thread(target=self._run, name="handover", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._arrived.set()

    def close(self) -> None:
        self._closing = True
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        while not self._closing:
            self._arrived.clear()
            done = []
            try:
                folders = {number: self._hand(item) for number, item in self._inbox.newest(_BATCH)}
                for folder in set(folders.values()):
                    if folder:
                        sync_folder(folder)
                done = [number for number, folder in folders.items() if folder]
                self._inbox.remove(done)
            except (OSError, sqlite3.DatabaseError) as error:
                self._tell(f"cannot hand over, and will keep trying: {error}")
            if not done:
                self._arrived.wait(_RETRY_S)

    def _hand(self, item: Item) -> Path | None:
        """The folder that changed, or None to try again. Age is judged now, not on arrival."""
        try:
            eye = self._keyring.open(item.key, item.sealed, item.id)
        except WireError:  # its key was removed after it was stored
            return self._write(Path(HELD, "unopened"), f"{item.pole}-{item.id}.sealed", item.sealed)
        known = item.captured_s is not None and item.boot == clock.boot_id()
        age_s = clock.now_s() - item.captured_s if known and item.captured_s is not None else None
        doubts = {
            "textured": eye["lens"]["verdict"] == "textured",
            "replayed": eye["replayed"],
            "stale": age_s is None or age_s > self._policy.most_age_s,
        }
        held = next(
            (doubt for doubt, present in doubts.items() if present and doubt not in self._policy.allowed),
            None,
        )
        left = timedelta(seconds=0 if held or age_s is None else self._policy.most_age_s - age_s)
        expires = (datetime.now(timezone.utc) + left).isoformat(timespec="milliseconds")
        document = {key: value for key, value in eye.items() if key not in ("version", "type")}
        document |= {
            "format_version": FORMAT_VERSION,
            "pole": item.pole,
            "age_s": age_s,
            "expires": expires,
            "held": held,
        }
        content = json.dumps(document).encode()
        if self._policy.url and not held:
            return self._site if self._post(self._policy.url, content) else None
        return self._write(
            Path(HELD, held) if held else Path(ACCEPTED), f"{item.pole}-{item.id}.json", content
        )

    def _write(self, folder: Path, name: str, content: bytes) -> Path:
        # After a crash it may have been written already, when it was still fresh.
        if (self._site / ACCEPTED / name).exists():
            return self._site / ACCEPTED
        replace_file(private_folder(self._site / folder) / name, content, durable=True)
        return self._site / folder

    def _post(self, url: str, content: bytes) -> bool:
        """No proxy and no redirect: the irises go to that address alone."""
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        try:
            with closing(kind(str(parts.hostname), parts.port, timeout=2)) as connection:
                target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
                connection.request("POST", target, content, {"Content-Type": "application/json"})
                status = connection.getresponse().status
        except (OSError, http.client.HTTPException) as error:
            self._tell(f"cannot post to {parts.hostname}: {error}")
            return False
        if status // 100 != 2:
            self._tell(f"{parts.hostname} answered a post with status {status}")
        return status // 100 == 2

    def _tell(self, problem: str) -> None:
        if problem != self._told:
            log.error(problem)
        self._told = problem

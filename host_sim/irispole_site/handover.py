"""Gives each delivery to the site's program, and keeps apart those that must not open a door."""

from __future__ import annotations

import json
import logging
import math
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

import msgspec

from irispole.core import clock
from irispole.core.files import private_folder, replace_file, sync_folder
from irispole.protocol.sealed import DeliveredEye
from irispole.protocol.wire import WireError
from irispole_site.inbox import Inbox, InboxError, Item, Name
from irispole_site.keyring import Keyring
from irispole_site.post import Post, check_url

FORMAT_VERSION = 1
ACCEPTED, HELD = "accepted", "held"
STALE = "stale"
_BATCH = 32
_MOST_POSTS = 64
_MOST_OPENED = 128
_POLL_S = 0.05
_SCRUB_S = 0.25
_FIRST_RETRY_S, _SLOWEST_RETRY_S = 0.25, 4.0
_LEAST_CLOCK_STEP_S = 0.2
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Policy:
    most_age_s: float = 3.0
    allowed: tuple[str, ...] = ()  # of an eye's `doubts`
    url: str | None = None  # to POST to, instead of the accepted folder

    def __post_init__(self) -> None:
        if self.url is not None:
            check_url(self.url)

    def judge(self, eye: DeliveredEye, age_s: float | None) -> str | None:
        """Why it is held, or None."""
        doubts = [doubt for doubt in eye.doubts if doubt not in self.allowed]
        if age_s is None or age_s > self.most_age_s:
            doubts.append(STALE)
        return next(iter(doubts), None)


class _Retry(NamedTuple):
    due_s: float = 0.0
    wait_s: float = _FIRST_RETRY_S


class Handover:
    """Runs on a thread of its own, so that a slow program delays no acknowledgement.

    Each item succeeds or fails alone: one that cannot be handed over is tried again, and holds up no other.
    """

    def __init__(self, site: Path, inbox: Inbox, keyring: Keyring, policy: Policy) -> None:
        self._site, self._inbox, self._keyring, self._policy = site, inbox, keyring, policy
        self._opened: dict[Name, DeliveredEye] = {}
        self._posts: dict[Name, Post] = {}
        self._retries: dict[Name, _Retry] = {}
        self._booted = _boot_time()
        self._woken, self._closing, self._told = threading.Event(), False, ""
        self._thread = threading.Thread(target=self._run, name="handover", daemon=True)
        self._thread.start()

    def store(self, eyes: Mapping[Item, DeliveredEye]) -> None:
        """Durably. Only what outlasts a restart or a backlog has to be decrypted again."""
        if len(self._opened) > _MOST_OPENED:
            self._opened = {}
        self._opened |= {item.name: eye for item, eye in eyes.items()}
        self._inbox.store(list(eyes))
        self._woken.set()

    def close(self) -> None:
        """An eye whose POST is unanswered stays in the inbox."""
        self._closing = True
        self._woken.set()
        self._thread.join()

    def _run(self) -> None:
        scrubbed_s = -math.inf
        while not self._closing:
            self._woken.clear()
            self._withdraw_after_clock_step()
            self._collect_posts()
            handed = self._hand_batch()
            if scrub := clock.now_s() - scrubbed_s > _SCRUB_S:
                scrubbed_s = clock.now_s()
            self._tidy(scrub)
            if not handed:
                self._woken.wait(_POLL_S)
        self._collect_posts()
        self._tidy(scrub=True)

    def _hand_batch(self) -> bool:
        now_s = clock.now_s()
        due = [
            name
            for name in self._inbox.waiting()
            if name not in self._posts and self._retries.get(name, _Retry()).due_s <= now_s
        ]
        written: defaultdict[Path, list[Name]] = defaultdict(list)
        for name in due[:_BATCH]:
            try:
                if folder := self._hand(name):
                    written[folder].append(name)
            except (OSError, InboxError) as error:
                self._try_later(name, f"cannot hand over: {error}")
        for folder, names in written.items():
            try:
                sync_folder(folder)
            except OSError as error:  # the program can see them, so writing them again would repeat them
                self._tell(f"cannot make {folder} durable: {error}")
            self._finish(*names)
        return bool(due)

    def _hand(self, name: Name) -> Path | None:
        """The folder that it was written to, if any. Age is judged now, not on arrival."""
        item = self._inbox.read(name)
        if item is None:
            self._tell("a waiting delivery was damaged, and is lost")
            self._finish(name)
            return None
        stem = f"{item.pole}-{item.id}"
        try:
            eye = self._opened.get(name) or self._keyring.open(item.key, item.sealed, item.id)
        except WireError:
            eye = None
        if not isinstance(eye, DeliveredEye):
            self._tell(f"{stem} was damaged in storage, or its key has gone; it goes to {HELD}/unopened")
            return self._write(Path(HELD, "unopened"), f"{stem}.sealed", item.sealed)
        held, content = self._document(item, eye)
        if held or not self._policy.url:
            return self._write(Path(HELD, held) if held else Path(ACCEPTED), f"{stem}.json", content)
        if len(self._posts) < _MOST_POSTS:
            self._posts[name] = Post(self._policy.url, content, self._woken.set)
        else:
            self._try_later(name, f"{_MOST_POSTS} posts are unanswered")
        return None

    def _document(self, item: Item, eye: DeliveredEye) -> tuple[str | None, bytes]:
        """Why it is held, and the JSON that the site's program gets."""
        now_s = clock.now_s()
        age_s = (
            now_s - item.captured_s if item.captured_s is not None and item.boot == clock.boot_id() else None
        )
        held = self._policy.judge(eye, age_s)
        left_s = 0.0 if held or age_s is None else self._policy.most_age_s - age_s
        expires = datetime.now(timezone.utc) + timedelta(seconds=left_s)
        fields = msgspec.structs.asdict(eye)
        del fields["version"], fields["for_enrolment"]
        fields |= {
            "format_version": FORMAT_VERSION,
            "pole": item.pole,
            "age_s": age_s,
            "expires": expires.isoformat(timespec="milliseconds"),
            "valid_for_s": left_s,
            "boot": clock.boot_id(),
            "expires_boot_s": now_s + left_s,
            "held": held,
        }
        return held, msgspec.json.encode(fields)

    def _write(self, folder: Path, name: str, content: bytes) -> Path:
        # After a crash it may have been written already, when it was still fresh.
        if (self._site / ACCEPTED / name).exists():
            return self._site / ACCEPTED
        replace_file(private_folder(self._site / folder) / name, content, durable=True)
        return self._site / folder

    def _collect_posts(self) -> None:
        for name, post in list(self._posts.items()):
            if not post.ended:
                post.hang_up_if_overdue()
                continue
            del self._posts[name]
            if post.problem:
                self._try_later(name, post.problem)
            else:
                self._finish(name)

    def _withdraw_after_clock_step(self) -> None:
        """When the wall clock is set back, an accepted eye's `expires` lies further ahead than it should."""
        earlier, self._booted = self._booted, _boot_time()
        if (earlier - self._booted).total_seconds() < _LEAST_CLOCK_STEP_S:
            return
        log.warning("the clock was set back; eyes that it made look fresh go to %s/%s", HELD, STALE)
        for path in (self._site / ACCEPTED).glob("*.json"):
            with suppress(OSError, ValueError, KeyError):  # the program may have just taken it
                expires = datetime.fromisoformat(json.loads(path.read_bytes())["expires"])
                if expires > datetime.now(timezone.utc):
                    path.rename(private_folder(self._site / HELD / STALE) / path.name)

    def _finish(self, *names: Name) -> None:
        self._inbox.finish(names)
        for name in names:
            self._opened.pop(name, None)
            self._retries.pop(name, None)

    def _tidy(self, scrub: bool) -> None:
        try:
            self._inbox.tidy(scrub)
        except InboxError as error:
            self._tell(f"cannot delete what was handed over, and will keep trying: {error}")

    def _try_later(self, name: Name, problem: str) -> None:
        wait_s = self._retries.get(name, _Retry()).wait_s
        self._retries[name] = _Retry(clock.now_s() + wait_s, min(2 * wait_s, _SLOWEST_RETRY_S))
        self._tell(f"{problem}; will keep trying")

    def _tell(self, problem: str) -> None:
        if problem != self._told:
            log.error(problem)
        self._told = problem


def _boot_time() -> datetime:
    """By the wall clock, so it moves only when that is set."""
    readings = []
    for _ in range(3):  # a pause between the two clocks makes a reading late, and must not pass for a step
        up = timedelta(seconds=clock.now_s())
        readings.append(datetime.now(timezone.utc) - up)
    return min(readings)

"""Supervises the daemons through a set of recordings."""

from __future__ import annotations

import shutil
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

import msgspec
from tqdm import tqdm

from irispole.core import clock
from irispole.core.interfaces import Engine
from irispole.daemons.doord import DecisionLog
from irispole.daemons.segmentd import Sink
from irispole.delivery.route import Route
from irispole.door.gallery_copy import GalleryCopy
from irispole.door.passers import Decided
from irispole.matching.decision import REFUSED, Decision
from irispole.results.blurred import never_in_focus
from irispole.results.folder import DECISIONS, FRAMES, PASSAGES, THUMBNAILS, ResultsFolder
from irispole.results.reader import Results
from irispole.results.trace import Traced
from irispole.runtime.health import Health
from irispole.runtime.link import POLL_S
from irispole.runtime.messages import End
from irispole.runtime.outbox import EventOutbox, Outbox
from irispole.runtime.process import CONTEXT, GRACE_S, STOP_SIGNALS, Daemon
from irispole.sources.recording import Recording
from irispole.wiring.assembly import Assembly
from irispole.wiring.platform import Platform

tqdm.monitor_interval = 0  # its thread must not exist when a daemon is forked


_DELIVERY_PATIENCE_S = 8


@dataclass(frozen=True)
class Replay:
    recordings: Sequence[Recording]
    folder: ResultsFolder
    platform: Platform
    lossless: bool = True
    trace: bool = False  # log a hash of each network input and output
    route: Route | None = None  # to deliver as well
    gallery: GalleryCopy | None = None  # to decide as well

    def run(self) -> dict[str, Any]:
        """Writes and returns the summary. If the run did not finish, its `error` says why."""
        daemons: list[Daemon] = []
        self.folder.touch(FRAMES, PASSAGES, THUMBNAILS)
        mains = {"detectd": self._detectd, "segmentd": self._segmentd}
        if self.gallery is not None:
            self.folder.touch(DECISIONS)
            mains["doord"] = self._doord
        # The sockets' folder is closed to other users.
        with _caught_signals() as caught, tempfile.TemporaryDirectory(prefix="irispole-") as private:
            ready, tidy = CONTEXT.Event(), partial(shutil.rmtree, private, ignore_errors=True)
            try:
                signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # until each child has its handlers
                for name, main in mains.items():
                    daemons.append(Daemon(name, partial(main, Path(private), ready), tidy))
                signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
                error = self._watch(daemons, caught)
            finally:
                _stop(daemons)
            if self.gallery is not None and not error:
                for source, passage in never_in_focus(Results(self.folder.path)):
                    self._write_decision(source, passage, Decision(REFUSED, reason="out_of_focus"))
            summary = self._summary(*(daemon.health for daemon in daemons)) | {"error": error}
            self.folder.write_summary(summary)
        return summary

    def _assembly(self, sockets: Path, health: Health, stop: threading.Event) -> Assembly:
        def open_engine(task: str) -> Engine:
            engine = self.platform.engine(task)
            return Traced(engine, self.folder, task) if self.trace else engine

        return Assembly(self.platform, sockets, health, stop, open_engine, self.lossless)

    def _detectd(self, sockets: Path, ready: Event, health: Health, stop: threading.Event) -> None:
        with self._assembly(sockets, health, stop).detectd(self.folder) as detectd:
            while not ready.wait(POLL_S):
                if stop.is_set():
                    return
            health.set_level("start_s", clock.now_s())
            for recording in self.recordings:
                if not stop.is_set():
                    detectd.stream(str(recording.path.absolute()), recording)
            detectd.sender.send(End(""))

    def _segmentd(self, sockets: Path, ready: Event, health: Health, stop: threading.Event) -> None:
        outbox = self.route and Outbox(self.route, self.platform.config.delivery, self.folder.path, health)
        sinks: list[Sink] = [outbox, self.folder] if outbox else [self.folder]
        deciding = self.gallery is not None
        with self._assembly(sockets, health, stop).segmentd(sinks, deciding, wait_for_doord=True) as segmentd:
            ready.set()
            segmentd.run()
            health.set_level("end_s", clock.now_s())
        if outbox:
            outbox.close(0 if stop.is_set() else _DELIVERY_PATIENCE_S)

    def _doord(self, sockets: Path, ready: Event, health: Health, stop: threading.Event) -> None:
        """It is given no panel, whatever the configuration says."""
        assert self.gallery is not None
        outbox = self.route and EventOutbox(self.route, self.folder.path, health)

        def write(decided: Decided, _withheld: str | None) -> None:
            self._write_decision(decided.look.source, decided.look.passage, decided.decision)

        logs: list[DecisionLog] = [write, outbox.decided] if outbox else [write]
        with self._assembly(sockets, health, stop).doord(self.gallery, None, logs) as doord:
            doord.run()
        if outbox:
            outbox.close(0 if stop.is_set() else _DELIVERY_PATIENCE_S)

    def _write_decision(self, source: str, passage: int, decision: Decision) -> None:
        fields = {"source": source, "passage": passage, "probe": str(passage)}
        self.folder.append(DECISIONS, fields | decision._asdict())

    def _watch(self, daemons: list[Daemon], caught: list[int]) -> str | None:
        total = sum(recording.length for recording in self.recordings)
        with tqdm(total=total or None, unit="frame", delay=1, leave=False, disable=None) as progress:
            while running := [daemon for daemon in daemons if daemon.running]:
                wait([daemon.reports for daemon in running], POLL_S)
                if caught:
                    return f"interrupted by {signal.Signals(caught[0]).name}"
                for daemon in running:
                    daemon.read_reports()
                    if daemon.failure:
                        return daemon.failure
                progress.update(sum(daemons[0].health.get("frames", {}).values()) - progress.n)
        return None

    def _summary(
        self, detectd: dict[str, Any], segmentd: dict[str, Any], doord: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        doord = doord or {}
        frames, candidates = Counter[str](detectd.get("frames")), Counter[str](detectd.get("candidates"))
        eyes = Counter[str](segmentd.get("eyes"))
        sent = candidates.pop("sent", 0)
        eyes["unfinished"] = sent - eyes.total()  # still queued when the run was cut short
        patterns = eyes.pop("ok", 0)
        levels, now_s = detectd.get("levels", {}) | segmentd.get("levels", {}), clock.now_s()
        seconds = levels.get("end_s", now_s) - levels.get("start_s", now_s)
        return {
            "profile": self.platform.profile.name,
            "recordings": [str(recording.path.absolute()) for recording in self.recordings],
            "frames": frames.total(),
            "frames_dropped": frames["dropped"],
            "frames_unreadable": frames["unreadable"],
            "frames_lost": {reason: count for reason, count in frames.items() if reason != "processed"},
            "fps": round(frames["processed"] / seconds, 2) if seconds > 0 else 0.0,
            "candidates": sent + candidates.total(),
            "eyes_sent": sent,
            "patterns": patterns,
            "undelivered": levels.get("spool_depth", 0) + sum(segmentd.get("deliveries_lost", {}).values()),
            "events_undelivered": doord.get("levels", {}).get("event_spool_depth", 0),
            "deliveries": segmentd.get("deliveries", {}),
            "rejections": dict((candidates + eyes).most_common()),
            "stages": detectd.get("stages", {}) | segmentd.get("stages", {}) | doord.get("stages", {}),
            **self._conditions(),
        }

    def _conditions(self) -> dict[str, Any]:
        """What it ran with, for the report and for `compare`."""
        config = self.platform.config
        return {
            "realtime": not self.lossless,
            "delivered_to": config.delivery.matcher if self.route else None,
            "focus_limit": self.platform.focus_limit,
            "models": self.platform.model_digests(),
            "settings": msgspec.to_builtins(config),
        }


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Notes requests to stop instead of raising, so that a second Ctrl-C cannot cut the tidying short."""
    caught: list[int] = []
    earlier = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in STOP_SIGNALS
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # as nohup leaves it
    }
    try:
        yield caught
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _stop(daemons: list[Daemon]) -> None:
    for daemon in daemons:
        daemon.ask_to_stop()
    deadline_s = time.monotonic() + GRACE_S
    while (running := [d.reports for d in daemons if d.running]) and time.monotonic() < deadline_s:
        wait(running, POLL_S)
        for daemon in daemons:
            daemon.read_reports()
    for daemon in daemons:
        daemon.kill()

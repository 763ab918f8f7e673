"""A daemon under systemd: readiness, a watchdog that only progress feeds, a status file, and hung DPUs."""

from __future__ import annotations

import fcntl
import json
import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sdnotify import SystemdNotifier

from irispole.core import clock
from irispole.core.errors import UsageError
from irispole.core.files import private_folder, replace_file
from irispole.core.interfaces import Engine
from irispole.runtime.health import Health

HUNG_STATUS, REBOOT_STATUS = 70, 71  # exit statuses: restart me, and reboot the pole
STATUS_S = 0.25
_HANG_S = 4.0  # before the driver's own five seconds, after which VART aborts without a word of why
_REPEAT_S = 600.0
log = logging.getLogger(__name__)


def read_status(run_folder: Path, name: str) -> dict[str, Any]:
    """Empty if that daemon has not run since boot."""
    with suppress(FileNotFoundError, ValueError):
        status = json.loads((run_folder / f"{name}.json").read_bytes())
        return status if status["boot"] == clock.boot_id() else {}
    return {}


def start_logging() -> None:
    """To standard error, with the priority in front where that is the journal."""
    for level, priority in ((logging.ERROR, 3), (logging.WARNING, 4), (logging.INFO, 6)):
        logging.addLevelName(level, f"<{priority}>" if "JOURNAL_STREAM" in os.environ else "irispole: ")
    logging.basicConfig(level=logging.INFO, format="%(levelname)s%(message)s")


def exit_if_a_thread_fails() -> None:
    """Half a daemon is worse than none, which is restarted."""

    def fail(failure: threading.ExceptHookArgs) -> None:
        log.error("a thread failed", exc_info=failure.exc_value)
        os._exit(1)

    threading.excepthook = fail


class Service:
    """Its counts go on from those of its last run since boot, so that a restart hides no loss."""

    def __init__(self, name: str, run_folder: Path) -> None:
        self.name, self.folder = name, private_folder(run_folder)
        self.stop = threading.Event()
        self._lock = (run_folder / f"{name}.lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"{name} is already running in {run_folder}") from None
        previous = read_status(run_folder, name)
        crashed = previous and not previous.get("stopped")
        self.crashed_s = clock.now_s() - previous["written_s"] if crashed else 0.0  # how long ago, if it did
        self.health = Health(previous)
        self.health.count("service", "starts")
        self._notifier = SystemdNotifier()
        self._engine_called_s: float | None = None
        self._ended = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="status", daemon=True)

    def guarded(self, engine: Engine) -> Engine:
        return _Guarded(engine, self)

    @contextmanager
    def running(self) -> Iterator[None]:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.stop.set())
        exit_if_a_thread_fails()
        try:
            yield
        finally:
            self._ended.set()
            if self._watcher.is_alive():
                self._watcher.join()
            self._publish(running=False)

    def ready(self) -> None:
        """Call it inside `running`, once the models are loaded and the sockets open."""
        self._watcher.start()
        self._notifier.notify("READY=1")
        log.info("%s is ready", self.name)

    def _watch(self) -> None:
        beats = self.health.beats
        self._publish()
        while not self._ended.wait(STATUS_S):
            if self.health.beats != beats:
                beats = self.health.beats
                self._notifier.notify("WATCHDOG=1")
            if (called_s := self._engine_called_s) and clock.now_s() - called_s > _HANG_S:
                self._give_up()
            self._publish()

    def _give_up(self) -> None:
        last_s = self.health.level("last_hang_s")
        repeated = last_s and clock.now_s() - last_s < _REPEAT_S
        self.health.count("service", "engine_hangs")
        self.health.set_level("last_hang_s", clock.now_s())
        log.error("the DPU has hung%s", " again; only a reboot resets it" if repeated else "; restarting")
        self._publish(running=False)
        os._exit(REBOOT_STATUS if repeated else HUNG_STATUS)

    def _publish(self, running: bool = True) -> None:
        moment = {"boot": clock.boot_id(), "written_s": clock.now_s(), "running": running}
        moment["stopped"] = self.stop.is_set()  # on purpose
        moment["engine_wait_s"] = clock.now_s() - (self._engine_called_s or clock.now_s())
        with suppress(OSError):  # the doctor reports a status that has gone stale
            replace_file(
                self.folder / f"{self.name}.json", json.dumps(self.health.snapshot() | moment).encode()
            )


class _Guarded:
    def __init__(self, engine: Engine, service: Service) -> None:
        self.input, self.outputs = engine.input, engine.outputs
        self._engine, self._service = engine, service

    def run(self, pixels: NDArray[np.int8]) -> list[NDArray[np.int8]]:
        self._service._engine_called_s = clock.now_s()
        outputs = self._engine.run(pixels)
        self._service._engine_called_s = None
        return outputs

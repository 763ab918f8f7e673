"""Runs a daemon as a child process that reports to its parent, and never outlives it."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import msgpack

from irispole.core.errors import IrispoleError
from irispole.runtime.health import Health

Main = Callable[[Health, threading.Event], None]
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
# Forking shares the imports, which are most of the time to the first result.
CONTEXT = multiprocessing.get_context("fork")
_REPORT_S = 0.2
GRACE_S = 1.5


class Daemon:
    def __init__(self, name: str, main: Main, orphaned: Callable[[], None]) -> None:
        """`orphaned` tidies up in the child if the parent is killed."""
        self.name = name
        self.health: dict[str, Any] = {}
        self._error: str | None = None
        self.reports, self._writer = CONTEXT.Pipe(duplex=False)
        self._process = CONTEXT.Process(target=self._child, args=(main, orphaned), name=name)
        self._process.start()
        self._writer.close()

    @property
    def running(self) -> bool:
        return not self.reports.closed

    def read_reports(self) -> None:
        """Takes what has come, without waiting. The pipe's end is the daemon's."""
        try:
            while self.running and self.reports.poll():
                self.health, self._error = msgpack.unpackb(self.reports.recv_bytes())
        except (EOFError, OSError):
            self.reports.close()
            self._process.join()

    @property
    def failure(self) -> str | None:
        status = self._process.exitcode
        if self.running or not status:
            return None
        if status < 0:
            return f"{self.name} died: it was killed by {signal.Signals(-status).name}"
        return f"{self.name} failed: {self._error or f'exit status {status}'}"

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self.read_reports()

    def _child(self, main: Main, orphaned: Callable[[], None]) -> None:
        health, stop, lock = Health(), threading.Event(), threading.Lock()
        # Ctrl-C reaches the whole process group, but the parent decides what happens.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        _set_title(self.name)

        def report() -> None:
            self._writer.send_bytes(msgpack.packb([health.snapshot(), None]))

        def end(error: str | None) -> None:
            with lock:  # never released: this report is the last
                self._writer.send_bytes(msgpack.packb([health.snapshot(), error], unicode_errors="replace"))
                os._exit(1 if error else 0)

        def fail(error: BaseException) -> None:
            if isinstance(error, IrispoleError | OSError):
                end(str(error))
            end("".join(traceback.format_exception(error)))

        def watch() -> None:
            parent = multiprocessing.parent_process()
            assert parent is not None
            while not wait([parent.sentinel], _REPORT_S):
                with lock:
                    report()
            orphaned()
            os._exit(1)

        threading.excepthook = lambda args: fail(args.exc_value or RuntimeError())
        threading.Thread(target=watch, name="watch", daemon=True).start()
        try:
            main(health, stop)
        except Exception as error:
            fail(error)
        end(None)


def _set_title(name: str) -> None:
    """So that `top` and `pgrep` tell the daemons apart."""
    title = Path("/proc/self/comm")
    if title.exists():
        title.write_text(name)

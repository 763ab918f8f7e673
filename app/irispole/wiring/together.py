"""The live daemons as children of one command, where there is no systemd to run them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from multiprocessing.connection import wait

from irispole.core import clock
from irispole.core.errors import IrispoleError
from irispole.runtime.process import Daemon
from irispole.wiring.platform import Platform

Main = Callable[[Platform], None]
_STOP_S = 10.0  # as the pole's units allow


class Together:
    """Make it before any thread, since it forks. No daemon outlives this process."""

    def __init__(
        self, platform: Platform, mains: Mapping[str, Main], orphaned: Callable[[], None] = lambda: None
    ) -> None:
        def run(main: Main, *_: object) -> None:
            main(platform)

        self._daemons = [Daemon(name, partial(run, main), orphaned) for name, main in mains.items()]

    def check(self) -> None:
        """Call it often. It raises if a daemon has failed."""
        for daemon in self._daemons:
            daemon.read_reports()
            if daemon.failure:
                raise IrispoleError(daemon.failure)

    def wait(self) -> None:
        """Until one of them ends."""
        while all(daemon.running for daemon in self._daemons):
            wait([daemon.reports for daemon in self._daemons])
            self.check()

    def stop(self) -> None:
        """Lets each finish its work, the last started first."""
        try:
            for daemon in reversed(self._daemons):
                daemon.ask_to_stop()
                deadline_s = clock.now_s() + _STOP_S
                while daemon.running and (left_s := deadline_s - clock.now_s()) > 0:
                    wait([daemon.reports], left_s)
                    daemon.read_reports()
        finally:
            self.kill()

    def kill(self) -> None:
        for daemon in self._daemons:
            daemon.kill()

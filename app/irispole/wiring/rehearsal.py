"""The live daemons with a recording for a camera, played round and round. Nothing is delivered or kept."""

from __future__ import annotations

import logging
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import msgspec

from irispole.core.config import DeliverySettings, PoleSettings
from irispole.core.errors import IrispoleError
from irispole.runtime.process import Daemon
from irispole.sources.recording import Recording
from irispole.wiring.live import run_detectd, run_segmentd
from irispole.wiring.platform import Platform

Main = Callable[[Platform], None]


class Rehearsal:
    """Make it before any thread, since it forks."""

    def __init__(self, platform: Platform, recording: Recording) -> None:
        platform.check_models()
        private = tempfile.mkdtemp(prefix="irispole-")
        self._tidy = partial(shutil.rmtree, private, ignore_errors=True)
        config = msgspec.structs.replace(
            platform.config, pole=PoleSettings(private, private), delivery=DeliverySettings()
        )
        self.platform = replace(platform, config=config)
        mains: dict[str, Main] = {
            "segmentd": run_segmentd,
            "detectd": lambda on: run_detectd(on, lambda: recording),
        }
        self._daemons = [Daemon(name, partial(self._run, main), self._tidy) for name, main in mains.items()]

    def _run(self, main: Main, *_: object) -> None:
        logging.disable()  # they would warn that there is no matcher
        main(self.platform)

    def check(self) -> None:
        """Call it often. It raises if a daemon has failed."""
        for daemon in self._daemons:
            daemon.read_reports()
            if daemon.failure:
                raise IrispoleError(daemon.failure)

    def close(self) -> None:
        for daemon in self._daemons:
            daemon.kill()
        self._tidy()

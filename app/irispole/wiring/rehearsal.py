"""The live daemons with a recording for a camera, played round and round. Nothing is delivered or kept."""

from __future__ import annotations

import logging
import shutil
import tempfile
from dataclasses import replace
from functools import partial

import msgspec

from irispole.core.config import DeliverySettings, DoorSettings, PoleSettings
from irispole.sources.recording import Recording
from irispole.wiring.live import run_detectd, run_segmentd
from irispole.wiring.platform import Platform
from irispole.wiring.together import Main, Together


class Rehearsal:
    """Make it before any thread, since it forks."""

    def __init__(self, platform: Platform, recording: Recording) -> None:
        platform.check_models()
        private = tempfile.mkdtemp(prefix="irispole-")
        self._tidy = partial(shutil.rmtree, private, ignore_errors=True)
        config = msgspec.structs.replace(
            platform.config,
            pole=PoleSettings(private, private),
            delivery=DeliverySettings(),
            door=DoorSettings(),
        )
        self.platform = replace(platform, config=config)
        mains: dict[str, Main] = {
            "segmentd": run_segmentd,
            "detectd": lambda on: run_detectd(on, lambda: recording),
        }
        quiet = {name: partial(_quietly, main) for name, main in mains.items()}
        self._daemons = Together(self.platform, quiet, self._tidy)

    def check(self) -> None:
        """Call it often. It raises if a daemon has failed."""
        self._daemons.check()

    def close(self) -> None:
        self._daemons.kill()
        self._tidy()


def _quietly(main: Main, platform: Platform) -> None:
    logging.disable()  # they would warn that there is no matcher
    main(platform)

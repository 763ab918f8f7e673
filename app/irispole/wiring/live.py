"""Wires each daemon up to run unattended."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Callable
from contextlib import closing

from irispole.core.config import Config
from irispole.core.errors import IrispoleError, UsageError
from irispole.core.files import private_folder
from irispole.core.interfaces import Engine, FrameSource
from irispole.core.values import LIVE
from irispole.delivery.route import Route
from irispole.runtime.outbox import Outbox, Unconfigured
from irispole.runtime.service import Service, read_status, start_logging
from irispole.wiring.assembly import Assembly
from irispole.wiring.platform import Platform

_REOPEN_S = 0.5
log = logging.getLogger(__name__)


def run_detectd(platform: Platform, open_camera: Callable[[], FrameSource] | None = None) -> None:
    service, assembly = _start("detectd", platform)
    health, stop = service.health, service.stop
    # Only a crash loses frames, and only at the rate at which the camera was giving them.
    health.count("frames", "while_restarting", round(service.crashed_s * health.level("fps")))
    health.watch_rate("fps", "frames", "processed")
    with service.running(), assembly.detectd() as detectd:
        service.ready()
        told = None
        while not stop.is_set():
            try:
                detectd.stream(LIVE + secrets.token_hex(16), (open_camera or platform.open_camera)())
            except UsageError:
                raise
            except IrispoleError as error:  # the sensor may come back, and a restart would not help it
                health.count("service", "camera_faults")
                if str(error) != told:
                    log.error(told := str(error))
                health.beat()
                stop.wait(_REOPEN_S)


def run_segmentd(platform: Platform) -> None:
    service, assembly = _start("segmentd", platform)
    health = service.health
    health.count("eyes", "lost_in_restart", max(int(health.level("eyes_due")) - health.total("eyes"), 0))
    with (
        service.running(),
        closing(_open_outbox(platform.config, service)) as outbox,
        assembly.segmentd([outbox]) as segmentd,
    ):
        service.ready()
        segmentd.run()


# Each is started after those that it sends to.
MAINS = {"segmentd": run_segmentd, "detectd": run_detectd}


def _start(name: str, platform: Platform) -> tuple[Service, Assembly]:
    start_logging()
    service = Service(name, platform.config.pole.run)

    def open_engine(task: str) -> Engine:
        return service.guarded(platform.engine(task))

    return service, Assembly(platform, service.folder, service.health, service.stop, open_engine)


def _open_outbox(config: Config, service: Service) -> Outbox | Unconfigured:
    try:
        route = Route.of(config.delivery.matcher, config.pole.keys)
    except UsageError as error:
        log.error("nothing will be delivered or kept: %s", error)
        return Unconfigured(service.health)

    def people_seen() -> int:
        return int(read_status(service.folder, "detectd").get("people", {}).get("seen", 0))

    return Outbox(route, config.delivery, private_folder(config.pole.data), service.health, people_seen)

"""Wires each daemon up to run unattended."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Callable
from contextlib import closing

from irispole.core.errors import IrispoleError, UsageError
from irispole.core.files import private_folder
from irispole.core.interfaces import FrameSource
from irispole.core.values import LIVE
from irispole.daemons.detectd import Detectd
from irispole.daemons.segmentd import Segmentd
from irispole.delivery.courier import Route
from irispole.runtime.link import Receiver, Sender, address_in
from irispole.runtime.outbox import Outbox, Unconfigured
from irispole.runtime.ring import Ring
from irispole.runtime.service import Service, read_status, start_logging
from irispole.runtime.tap import Tap
from irispole.wiring.platform import Platform

_REOPEN_S = 0.5
log = logging.getLogger(__name__)


def run_detectd(platform: Platform, open_camera: Callable[[], FrameSource] | None = None) -> None:
    start_logging()
    config, stages = platform.config, platform.profile.stages
    service = Service("detectd", config.pole.run)
    health, stop, engine = service.health, service.stop, service.guarded(platform.engine("detector"))
    health.count("frames", "while_restarting", round(service.down_s * config.sensor.frame_rate_fps))
    health.watch_rate("fps", "frames", "processed")
    sender = Sender(address_in(service.folder), False, stop, int(health.level("sequence")))
    health.watch("sequence", lambda: sender.sequence)
    with closing(Tap(service.folder, stages)) as tap, service.running():
        detectd, told = Detectd(config, stages, engine, sender, None, health, stop, tap), None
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
        sender.close(drain=False)


def run_segmentd(platform: Platform) -> None:
    start_logging()
    config, stages = platform.config, platform.profile.stages
    service = Service("segmentd", config.pole.run)
    health, engine, lens_model = (
        service.health,
        service.guarded(platform.engine("segmenter")),
        platform.lens_model(),
    )
    health.count("eyes", "lost_in_restart", max(int(health.level("eyes_due")) - health.total("eyes"), 0))
    sink: Outbox | Unconfigured
    try:
        route = Route.of(config.delivery.matcher, config.pole.keys)
    except UsageError as error:
        log.error("nothing will be delivered or kept: %s", error)
        sink = Unconfigured(health)
    else:

        def people_seen() -> int:
            return int(read_status(service.folder, "detectd").get("people", {}).get("seen", 0))

        sink = Outbox(route, config.delivery, private_folder(config.pole.data), health, people_seen)
    ring = Ring(config.ring.slots)
    health.watch("ring_depth", ring.__len__)
    with service.running(), closing(sink), closing(Receiver(address_in(service.folder), ring, False, health)):
        Segmentd(config, stages, engine, lens_model, ring, [sink], health, service.stop).run()

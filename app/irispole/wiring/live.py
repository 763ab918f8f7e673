"""Wires each daemon up to run unattended."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import closing

from irispole.core.config import Config
from irispole.core.errors import IrispoleError, UsageError
from irispole.core.files import private_folder
from irispole.core.interfaces import Engine, FrameSource
from irispole.delivery.route import Route
from irispole.door.gallery_copy import GalleryCopy
from irispole.runtime.gallery_sync import GallerySync
from irispole.runtime.outbox import EventOutbox, Outbox, Unconfigured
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
                detectd.stream("camera", (open_camera or platform.open_camera)())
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
        assembly.segmentd([outbox], deciding=bool(platform.config.door.port)) as segmentd,
    ):
        service.ready()
        segmentd.run()


# Each is started after those that it sends to.
def run_doord(platform: Platform) -> None:
    from irispole.door.osdp_reader import OsdpReader

    config = platform.config
    route = Route.of(config.delivery.matcher, config.pole.keys)
    service, assembly = _start("doord", platform)
    gallery = GalleryCopy(config.door.wiegand_bits, 3600 * config.door.gallery_hours)
    with (
        service.running(),
        closing(GallerySync(route, gallery)) as sync,
        closing(OsdpReader(config.door, config.pole.keys)) as panel,
    ):
        levels: dict[str, Callable[[], int]] = {
            "panel_connected": lambda: int(panel.connected),
            "gallery_usable": lambda: int(not gallery.fault),
            "gallery_denied": lambda: int(sync.granted is False),
            "gallery_people": gallery.__len__,
            "gallery_age_s": lambda: round(gallery.age_s or 0),
        }
        for name, read in levels.items():
            service.health.watch(name, read)

        def counts() -> dict[str, int]:
            return {name: read() for name, read in levels.items()}

        with (
            closing(EventOutbox(route, private_folder(config.pole.data), service.health, counts)) as events,
            assembly.doord(gallery, panel, [events.decided]) as doord,
        ):
            service.ready()
            doord.run()


def mains(config: Config) -> dict[str, Callable[[Platform], None]]:
    """The daemons that this configuration calls for, by name."""
    door = {"doord": run_doord} if config.door.port else {}
    return {**door, "segmentd": run_segmentd, "detectd": run_detectd}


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

    enrolments_only = bool(config.door.port) and not config.door.deliver_eyes
    folder = private_folder(config.pole.data)
    return Outbox(route, config.delivery, folder, service.health, people_seen, enrolments_only)

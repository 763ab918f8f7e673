"""A bought camera as a frame source: what GenICam and V4L2 cameras have in common."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from irispole.core import clock
from irispole.core.errors import IrispoleError
from irispole.core.geometry import Gray
from irispole.core.interfaces import LostFrame, lost_frames
from irispole.core.sensor_settings import SensorSettings
from irispole.vision.stored_frame import StoredFrame

BUFFERS = 8  # frames that may wait for us; a longer queue would only make them stale
_MOST_FPS = 10_000  # a counter that runs faster than this has jumped
_NOTABLE_SHARE = 0.05
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CameraPicture:
    count: int  # the camera's own count of exposures, which may wrap
    time_s: float  # on the camera's clock
    pixels: Gray


class CameraLink(Protocol):
    """A camera that is streaming. Each method raises IrispoleError if it has gone."""

    def receive(self, timeout_s: float) -> CameraPicture | None:
        """None for a frame that arrived damaged. Raises TimeoutError if nothing arrives."""

    def exposures_between(self, earlier: int, later: int) -> int:
        """The difference of two counts, across a wrap."""

    def close(self) -> None: ...


class Camera:
    """It fails when the camera goes away or restarts, and whoever opened it opens another."""

    live = True

    def __init__(self, link: CameraLink, settings: SensorSettings) -> None:
        self._link, self._settings = link, settings

    def __iter__(self) -> Iterator[StoredFrame | LostFrame]:
        index, last = 0, None
        while True:
            picture, damaged = self._next_whole()
            lost, period_s = damaged, 1 / self._settings.frame_rate_fps
            if last:
                exposures = max(self._link.exposures_between(last.count, picture.count), 1)  # not all count
                lost, period_s = exposures - 1, (picture.time_s - last.time_s) / exposures
                if period_s < 1 / _MOST_FPS:
                    raise IrispoleError(f"the clock or the frame count of {self._settings.device} jumped")
            yield from lost_frames(index, lost, damaged, picture.time_s, period_s)
            yield StoredFrame.of(picture.pixels, index + lost, picture.time_s)
            index, last = index + lost + 1, picture

    def close(self) -> None:
        self._link.close()

    def _next_whole(self) -> tuple[CameraPicture, int]:
        """And how many damaged frames came before it."""
        device, timeout_s = self._settings.device, self._settings.timeout_s
        damaged, deadline_s = 0, clock.now_s() + timeout_s
        try:
            while not (picture := self._link.receive(timeout_s)):
                damaged += 1
                # Frames that queued while we were held up say nothing of the camera as it is now.
                if damaged > BUFFERS and clock.now_s() > deadline_s:
                    raise IrispoleError(
                        f"every frame from {device} is damaged; check the cable, and see docs/cameras.md"
                    )
        except TimeoutError:
            raise IrispoleError(
                f"no frame from {device} for {timeout_s:g} s; check its cable, power and trigger"
            ) from None
        return picture, damaged


def announce(settings: SensorSettings, shape: tuple[int, int], **taken: float | None) -> None:
    """Logs what the camera says that it has made of each setting. None is one that it does not have."""
    stated = ", ".join(f"{name} {value:g}" for name, value in taken.items() if value is not None)
    log.info("%s gives %dx%d: %s", settings.device, shape[1], shape[0], stated)
    for name, value in taken.items():
        wanted = getattr(settings, name)
        if value is None:
            log.warning(
                "%s has no standard control for sensor.%s; use sensor.features", settings.device, name
            )
        elif abs(value - wanted) > _NOTABLE_SHARE * wanted:
            log.warning("sensor.%s is %g, but %s runs at %g", name, wanted, settings.device, value)

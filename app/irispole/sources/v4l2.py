"""Cameras with a Linux driver, such as USB Video Class ones.

OpenCV can read these too, but hides the frame count and the mark on a damaged frame.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import mmap
import re
import select
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import numpy as np

from irispole.core.errors import IrispoleError, UsageError
from irispole.core.sensor_settings import SensorSettings
from irispole.sources import videodev
from irispole.sources.camera import BUFFERS, CameraPicture, announce

Argument = TypeVar("Argument", bound=ctypes.Structure | ctypes.c_int32)

# By preference: where a pixel's brightness lies, as the first byte and the bytes to the next.
_FORMATS = {b"GREY": (0, 1), b"YUYV": (0, 2), b"UYVY": (1, 2)}
_CAPTURE = {"type": videodev.BUF_TYPE_VIDEO_CAPTURE, "memory": videodev.MEMORY_MMAP}
_RATE_STEPS = 1000  # in a frame a second


class V4l2Link:
    def __init__(self, settings: SensorSettings) -> None:
        """Starts the camera."""
        self._name = settings.device
        try:
            with ExitStack() as opened:
                self._file = opened.enter_context(Path(settings.device).open("r+b", buffering=0))
                self._choose_format(settings)
                self._configure(settings)
                count = self._ask(videodev.REQBUFS, videodev.RequestBuffers(BUFFERS, **_CAPTURE)).count
                self._buffers = [opened.enter_context(self._queue_new(index)) for index in range(count)]
                self._ask(videodev.STREAMON, ctypes.c_int32(videodev.BUF_TYPE_VIDEO_CAPTURE))
                self._opened = opened.pop_all()
        except OSError as error:
            if error.errno == errno.ENOTTY:
                raise UsageError(f"{self._name} is not a V4L2 camera") from None
            raise IrispoleError(f"cannot use the camera {self._name}: {error.strerror}") from None

    def receive(self, timeout_s: float) -> CameraPicture | None:
        if not select.select([self._file], [], [], timeout_s)[0]:
            raise TimeoutError
        try:
            buffer = self._ask(videodev.DQBUF, videodev.Buffer(**_CAPTURE))
            picture = self._picture(buffer)
            self._ask(videodev.QBUF, buffer)
        except OSError as error:
            raise IrispoleError(f"the camera {self._name} has gone: {error.strerror}") from None
        return picture

    @staticmethod
    def exposures_between(earlier: int, later: int) -> int:
        return (later - earlier) % 2**32

    def close(self) -> None:
        self._opened.close()  # with the file, the kernel stops the stream

    def _ask(self, request: int, argument: Argument) -> Argument:
        fcntl.ioctl(self._file, request, argument)
        return argument

    def _choose_format(self, settings: SensorSettings) -> None:
        """A driver answers a format or a size that it lacks with another."""
        asked = self._ask(videodev.G_FMT, videodev.Format(videodev.BUF_TYPE_VIDEO_CAPTURE))
        size = settings.width_px or asked.fmt.pix.width, settings.height_px or asked.fmt.pix.height
        for name, self._brightness in _FORMATS.items():
            code = int.from_bytes(name, "little")
            asked.fmt.pix = videodev.PixFormat(*size, code, videodev.FIELD_NONE)
            self._format = self._ask(videodev.S_FMT, asked).fmt.pix
            if (self._format.pixelformat, self._format.width, self._format.height) == (code, *size):
                return
        raise UsageError(
            f"{self._name} does not give {size[0]}x{size[1]} as any of {b', '.join(_FORMATS).decode()}; "
            "set sensor.width_px and sensor.height_px to a size from `v4l2-ctl --list-formats-ext`"
        )

    def _configure(self, settings: SensorSettings) -> None:
        controls = self._controls()
        by_id = {control.id: control for control in controls.values()}
        manual = {videodev.CID_AUTOGAIN: 0, videodev.CID_EXPOSURE_AUTO: videodev.EXPOSURE_MANUAL}
        exposure = {videodev.CID_EXPOSURE_ABSOLUTE: round(settings.exposure_us / videodev.EXPOSURE_UNIT_US)}
        for number, value in (manual | exposure).items():
            if number in by_id:
                self._set(by_id[number], value)
        for name, feature in settings.features.items():
            if name not in controls:
                raise UsageError(f"{self._name} has no control {name}; `v4l2-ctl --list-ctrls` lists its own")
            self._set(controls[name], feature)

        exposure_us = None
        if videodev.CID_EXPOSURE_ABSOLUTE in by_id:
            taken = self._ask(videodev.G_CTRL, videodev.ControlValue(videodev.CID_EXPOSURE_ABSOLUTE))
            exposure_us = taken.value * videodev.EXPOSURE_UNIT_US
        shape, fps = (self._format.height, self._format.width), self._set_rate(settings.frame_rate_fps)
        announce(settings, shape, frame_rate_fps=fps, exposure_us=exposure_us, gain=None)  # gain has no unit

    def _controls(self) -> dict[str, videodev.QueryCtrl]:
        """By name, as v4l2-ctl spells it."""
        controls: dict[str, videodev.QueryCtrl] = {}
        number = 0
        while True:
            try:
                found = self._ask(
                    videodev.QUERYCTRL, videodev.QueryCtrl(number | videodev.CTRL_FLAG_NEXT_CTRL)
                )
            except OSError as error:
                if error.errno in (errno.EINVAL, errno.ENOTTY):  # past the last, or it has none
                    return controls
                raise
            controls[_spelling(found)], number = found, found.id

    def _set(self, control: videodev.QueryCtrl, value: object) -> None:
        """The kernel would quietly take the nearest value in range."""
        if not (isinstance(value, int) and control.minimum <= value <= control.maximum):
            raise UsageError(
                f"{_spelling(control)} of {self._name} must be a whole number from {control.minimum} to "
                f"{control.maximum}, not {value}"
            )
        self._ask(videodev.S_CTRL, videodev.ControlValue(control.id, value))

    def _set_rate(self, fps: float) -> float | None:
        """The rate that the camera chose, or None if it has no say in that."""
        period = {"numerator": _RATE_STEPS, "denominator": round(fps * _RATE_STEPS)}
        try:
            taken = self._ask(videodev.S_PARM, videodev.StreamParm(videodev.BUF_TYPE_VIDEO_CAPTURE, **period))
        except OSError as error:
            if error.errno == errno.ENOTTY:
                return None
            raise
        return taken.denominator / taken.numerator if taken.numerator else None

    def _queue_new(self, index: int) -> mmap.mmap:
        buffer = self._ask(videodev.QUERYBUF, videodev.Buffer(index, **_CAPTURE))
        place = {"length": buffer.length, "offset": buffer.m.offset}
        self._ask(videodev.QBUF, buffer)
        return mmap.mmap(self._file.fileno(), access=mmap.ACCESS_READ, **place)

    def _picture(self, buffer: videodev.Buffer) -> CameraPicture | None:
        height, width, stride = self._format.height, self._format.width, self._format.bytesperline
        if buffer.flags & videodev.BUF_FLAG_ERROR or buffer.bytesused < height * stride:
            return None
        first, step = self._brightness
        rows = np.frombuffer(self._buffers[buffer.index], np.uint8, height * stride).reshape(height, stride)
        time_s = buffer.tv_sec + buffer.tv_usec / 1e6
        return CameraPicture(buffer.sequence, time_s, rows[:, first : width * step : step].copy())


def _spelling(control: videodev.QueryCtrl) -> str:
    return "_".join(re.findall("[a-z0-9]+", control.name.decode(errors="replace").lower()))

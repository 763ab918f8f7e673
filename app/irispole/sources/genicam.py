"""GigE Vision and USB3 Vision cameras, through Aravis."""

from __future__ import annotations

import math
from contextlib import ExitStack, suppress
from ctypes import c_int, c_size_t

import numpy as np

from irispole.core.errors import IrispoleError, UsageError
from irispole.core.geometry import Gray
from irispole.core.sensor_settings import Feature, SensorSettings
from irispole.sources import aravis
from irispole.sources.aravis import call
from irispole.sources.camera import BUFFERS, CameraPicture, announce

_SHORT_COUNTS = 2**16 - 1  # GigE Vision 1 counts from 1 to this, and then from 1 again
_DECIBELS_PER_DECADE = 20
_WHERE_PRESENT = {"AcquisitionMode": "Continuous", "ExposureAuto": "Off", "GainAuto": "Off"}


class GenicamLink:
    def __init__(self, settings: SensorSettings) -> None:
        """Starts the camera."""
        try:
            with ExitStack() as opened:
                self._camera = call("arv_camera_new", settings.device)
                opened.callback(call, "g_object_unref", self._camera)
                self._configure(settings)
                self._stream = call("arv_camera_create_stream", self._camera, None, None)
                opened.callback(call, "g_object_unref", self._stream)
                self._start()
                self._opened = opened.pop_all()
        except IrispoleError as error:
            raise type(error)(f"the camera {settings.device}: {error}") from None

    def receive(self, timeout_s: float) -> CameraPicture | None:
        buffer = call("arv_stream_timeout_pop_buffer", self._stream, round(timeout_s * 1e6))
        if not buffer:
            raise TimeoutError
        try:
            if call("arv_buffer_get_status", buffer) != aravis.BUFFER_SUCCESS:
                return None
            time_ns = call("arv_buffer_get_timestamp", buffer) or call(
                "arv_buffer_get_system_timestamp", buffer
            )
            pixels = _pixels(buffer)
            return (
                None
                if pixels is None
                else CameraPicture(call("arv_buffer_get_frame_id", buffer), time_ns / 1e9, pixels)
            )
        finally:
            call("arv_stream_push_buffer", self._stream, buffer)

    @staticmethod
    def exposures_between(earlier: int, later: int) -> int:
        return (later - earlier) % (_SHORT_COUNTS if max(earlier, later) <= _SHORT_COUNTS else 2**64)

    def close(self) -> None:
        with self._opened, suppress(IrispoleError):  # it may have been unplugged
            call("arv_camera_stop_acquisition", self._camera)

    def _configure(self, settings: SensorSettings) -> None:
        """In this order, since the size and the exposure limit the frame rate."""
        camera = self._camera
        call("arv_camera_set_range_check_policy", camera, aravis.RANGE_CHECK_ENABLE)
        call("arv_camera_stop_acquisition", camera)  # a USB camera streams on when its user is killed
        sides = {"Width": settings.width_px, "Height": settings.height_px}
        self._set({"PixelFormat": "Mono8"} | {name: size for name, size in sides.items() if size})
        self._set({name: value for name, value in _WHERE_PRESENT.items() if self._has(name)})
        if has_exposure := call("arv_camera_is_exposure_time_available", camera):
            call("arv_camera_set_exposure_time", camera, settings.exposure_us)
        if has_gain := self._has("Gain"):  # an older camera's GainRaw has no unit
            self._set({"Gain": _DECIBELS_PER_DECADE * math.log10(settings.gain)})
        if has_rate := call("arv_camera_is_frame_rate_available", camera):
            call("arv_camera_set_frame_rate", camera, settings.frame_rate_fps)
        if "PixelFormat" in settings.features:
            raise UsageError("sensor.features cannot change PixelFormat, which is always Mono8")
        self._set(settings.features)

        announce(
            settings,
            (
                call("arv_camera_get_integer", camera, "Height"),
                call("arv_camera_get_integer", camera, "Width"),
            ),
            frame_rate_fps=call("arv_camera_get_frame_rate", camera) if has_rate else None,
            exposure_us=call("arv_camera_get_exposure_time", camera) if has_exposure else None,
            gain=10 ** (call("arv_camera_get_gain", camera) / _DECIBELS_PER_DECADE) if has_gain else None,
        )

    def _start(self) -> None:
        if call("arv_camera_is_gv_device", self._camera):  # ask for a socket that holds a whole frame
            call("g_object_set", self._stream, "socket-buffer", aravis.SOCKET_BUFFER_AUTO, None)
        frame_bytes = call("arv_camera_get_payload", self._camera)
        for _ in range(BUFFERS):
            call("arv_stream_push_buffer", self._stream, call("arv_buffer_new_allocate", frame_bytes))
        call("arv_camera_start_acquisition", self._camera)

    def _has(self, name: str) -> bool:
        return bool(call("arv_camera_is_feature_available", self._camera, name))

    def _set(self, features: dict[str, Feature]) -> None:
        for name, value in features.items():
            node = call("arv_device_get_feature", call("arv_camera_get_device", self._camera), name)
            if not node:
                raise UsageError(f"it has no feature {name}; `arv-tool-0.8 features` lists those that it has")
            if isinstance(value, bool) and call("g_type_name_from_instance", node) == b"ArvGcEnumeration":
                value = "On" if value else "Off"  # YAML reads these two words as true and false
            try:
                call("arv_gc_feature_node_set_value_from_string", node, str(value))
            except UsageError as error:
                raise UsageError(f"{name} cannot be {value}: {error}") from None


def _pixels(buffer: int) -> Gray | None:
    """A copy. None if the buffer is too short for the size that it claims."""
    height, width = call("arv_buffer_get_image_height", buffer), call("arv_buffer_get_image_width", buffer)
    padding, size = c_int(), c_size_t()
    call("arv_buffer_get_image_padding", buffer, padding, None)
    data, stride = call("arv_buffer_get_data", buffer, size), width + padding.value
    if not 0 < height * stride <= size.value:
        return None
    return np.ctypeslib.as_array(data, (height, stride))[:, :width].copy()

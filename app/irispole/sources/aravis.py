"""As much of Aravis 0.8, the C library for GenICam cameras, as `genicam` calls.

Its Python binding, PyGObject, has no wheels: it would need a compiler and GTK's headers on every PC.
"""

from __future__ import annotations

import ctypes
import functools
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from irispole.core.errors import IrispoleError, UsageError

BUFFER_SUCCESS = 0
RANGE_CHECK_ENABLE = 1
SOCKET_BUFFER_AUTO = 1

_LIBRARY = "libaravis-0.8.so.0"
_DESCRIPTION_ERRORS = b"arv-gc-error-quark"  # the camera's own description of its features says no


class _Error(ctypes.Structure):
    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


_FAILS = POINTER(POINTER(_Error))
# The result, then the arguments. `call` supplies a last argument of _FAILS itself.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "arv_camera_new": (c_void_p, c_char_p, _FAILS),
    "arv_camera_get_device": (c_void_p, c_void_p),
    "arv_camera_is_gv_device": (c_int, c_void_p),
    "arv_camera_set_range_check_policy": (None, c_void_p, c_int),
    "arv_camera_is_feature_available": (c_int, c_void_p, c_char_p, _FAILS),
    "arv_camera_get_integer": (ctypes.c_int64, c_void_p, c_char_p, _FAILS),
    "arv_camera_is_exposure_time_available": (c_int, c_void_p, _FAILS),
    "arv_camera_set_exposure_time": (None, c_void_p, c_double, _FAILS),
    "arv_camera_get_exposure_time": (c_double, c_void_p, _FAILS),
    "arv_camera_get_gain": (c_double, c_void_p, _FAILS),
    "arv_camera_is_frame_rate_available": (c_int, c_void_p, _FAILS),
    "arv_camera_set_frame_rate": (None, c_void_p, c_double, _FAILS),
    "arv_camera_get_frame_rate": (c_double, c_void_p, _FAILS),
    "arv_camera_get_payload": (c_uint, c_void_p, _FAILS),
    "arv_camera_create_stream": (c_void_p, c_void_p, c_void_p, c_void_p, _FAILS),
    "arv_camera_start_acquisition": (None, c_void_p, _FAILS),
    "arv_camera_stop_acquisition": (None, c_void_p, _FAILS),
    "arv_device_get_feature": (c_void_p, c_void_p, c_char_p),
    "arv_gc_feature_node_set_value_from_string": (None, c_void_p, c_char_p, _FAILS),
    "arv_stream_push_buffer": (None, c_void_p, c_void_p),
    "arv_stream_timeout_pop_buffer": (c_void_p, c_void_p, c_uint64),
    "arv_buffer_new_allocate": (c_void_p, c_size_t),
    "arv_buffer_get_status": (c_int, c_void_p),
    "arv_buffer_get_frame_id": (c_uint64, c_void_p),
    "arv_buffer_get_timestamp": (c_uint64, c_void_p),
    "arv_buffer_get_system_timestamp": (c_uint64, c_void_p),
    "arv_buffer_get_image_width": (c_int, c_void_p),
    "arv_buffer_get_image_height": (c_int, c_void_p),
    "arv_buffer_get_image_padding": (None, c_void_p, POINTER(c_int), POINTER(c_int)),
    "arv_buffer_get_data": (POINTER(ctypes.c_uint8), c_void_p, POINTER(c_size_t)),
    "g_error_free": (None, POINTER(_Error)),
    "g_object_set": (None, c_void_p, c_char_p, c_int, c_void_p),
    "g_object_unref": (None, c_void_p),
    "g_quark_to_string": (c_char_p, c_uint),
    "g_type_name_from_instance": (c_char_p, c_void_p),
}


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(_LIBRARY)
    except OSError:
        raise UsageError("a GenICam camera needs Aravis: apt-get install libaravis-0.8-0") from None
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def call(name: str, *arguments: object) -> Any:
    """Raises UsageError for a value that the camera refuses, and IrispoleError if it does not answer."""
    function = getattr(_library(), name)
    encoded = [argument.encode() if isinstance(argument, str) else argument for argument in arguments]
    if _SIGNATURES[name][-1] is not _FAILS:
        return function(*encoded)
    error = POINTER(_Error)()
    result = function(*encoded, ctypes.byref(error))
    if not error:
        return result
    message = error.contents.message.decode(errors="replace")
    refused = call("g_quark_to_string", error.contents.domain) == _DESCRIPTION_ERRORS
    call("g_error_free", error)
    raise UsageError(message) if refused else IrispoleError(message)

"""As much of the kernel's linux/videodev2.h as `v4l2` uses, under the kernel's own names."""

from __future__ import annotations

from ctypes import Structure, Union, c_char, c_int32, c_long, c_uint8, c_uint32, c_ulong, c_void_p, sizeof

BUF_TYPE_VIDEO_CAPTURE = 1
MEMORY_MMAP = 1
FIELD_NONE = 1
BUF_FLAG_ERROR = 0x40
CTRL_FLAG_NEXT_CTRL = 0x8000_0000
CID_AUTOGAIN = 0x98_0912
CID_EXPOSURE_AUTO = 0x9A_0901
CID_EXPOSURE_ABSOLUTE = 0x9A_0902
EXPOSURE_MANUAL = 1
EXPOSURE_UNIT_US = 100


def _words(names: str) -> list[tuple[str, type[c_uint32]]]:
    return [(name, c_uint32) for name in names.split()]


class PixFormat(Structure):
    _fields_ = _words("width height pixelformat field bytesperline sizeimage")


class _AnyFormat(Union):
    _fields_ = (("pix", PixFormat), ("raw_data", c_uint8 * 200), ("aligned_as", c_void_p))


class Format(Structure):
    _fields_ = (("type", c_uint32), ("fmt", _AnyFormat))


class StreamParm(Structure):
    """`numerator / denominator` is the time for each frame, in seconds."""

    _fields_ = (*_words("type capability capturemode numerator denominator"), ("rest", c_uint8 * 184))


class RequestBuffers(Structure):
    _fields_ = _words("count type memory capabilities flags")


class _Place(Union):
    _fields_ = (("offset", c_uint32), ("userptr", c_ulong))


class Buffer(Structure):
    _fields_ = (
        *_words("index type bytesused flags field"),
        ("tv_sec", c_long),
        ("tv_usec", c_long),
        ("timecode", c_uint32 * 4),
        *_words("sequence memory"),
        ("m", _Place),
        *_words("length reserved2 request_fd"),
    )


class QueryCtrl(Structure):
    _fields_ = (
        *_words("id type"),
        ("name", c_char * 32),
        *((name, c_int32) for name in ("minimum", "maximum", "step", "default_value")),
        ("flags", c_uint32),
        ("reserved", c_uint32 * 2),
    )


class ControlValue(Structure):
    _fields_ = (("id", c_uint32), ("value", c_int32))


def _request(number: int, argument: type[Structure | c_int32], answered: bool = True) -> int:
    """_IOWR('V', number, argument), or _IOW."""
    return (3 if answered else 1) << 30 | sizeof(argument) << 16 | ord("V") << 8 | number


G_FMT = _request(4, Format)
S_FMT = _request(5, Format)
REQBUFS = _request(8, RequestBuffers)
QUERYBUF = _request(9, Buffer)
QBUF = _request(15, Buffer)
DQBUF = _request(17, Buffer)
STREAMON = _request(18, c_int32, answered=False)
S_PARM = _request(22, StreamParm)
G_CTRL = _request(27, ControlValue)
S_CTRL = _request(28, ControlValue)
QUERYCTRL = _request(36, QueryCtrl)

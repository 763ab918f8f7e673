"""Numbered pictures, however they are stored: a folder of images, a video, or a stack of raw frames."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2

from irispole.core.errors import UnreadableError, UsageError
from irispole.core.geometry import Ints
from irispole.sources.images import (
    ASK_FOR_DEPTH,
    IMAGE_SUFFIXES,
    RAW,
    Encoding,
    decode,
    image_files,
    images_below,
    mapped,
)

# FFmpeg's tags for the pixel formats whose first plane is the grey picture: 8 and 16 bits, and planar YUV.
_LUMA_FORMATS = (b"Y800", b"Y1\0\x10", b"I420", b"Y42B", b"444P")


class Picture(NamedTuple):
    index: int  # type: ignore[assignment]
    name: str  # for messages
    decode: Callable[[], Ints]


@dataclass(frozen=True)
class Reel:
    length: int  # for a video, as it states; 0 if it does not
    pictures: Callable[[slice], Iterator[Picture]]
    fps: float | None = None
    in_order: bool = False  # a picture can be decoded only until the next is taken


def open_reel(path: Path, encoding: Encoding) -> Reel:
    if path.is_dir():
        return _folder(path, encoding)
    if path.suffix.lower() == RAW:
        return _stack(path, encoding)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise UsageError(f"{path} is one image; a recording is a folder of them, or a video")
    with _opened(path) as video:
        length, fps = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0), video.get(cv2.CAP_PROP_FPS)
    return Reel(length, partial(_video, path, length), fps if 0 < fps < math.inf else None, in_order=True)


def _folder(path: Path, encoding: Encoding) -> Reel:
    files = image_files(path)
    if not files:
        raise UsageError(f"{path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    if (nested := len(images_below(path)) - len(files)) > len(files):
        raise UsageError(
            f"{path} holds {len(files)} of its own images and {nested} in subfolders; "
            "name each folder of frames as a recording"
        )
    if any(file.suffix.lower() == RAW for file in files):
        encoding.raw_shape(path)
    ((stem, copies),) = Counter(file.stem for file in files).most_common(1)
    if copies > 1:
        twins = " and ".join(file.name for file in files if file.stem == stem)
        raise UsageError(f"{path} holds {twins}, which may be one frame twice; keep one format in the folder")

    def pictures(wanted: slice) -> Iterator[Picture]:
        for index in range(len(files))[wanted]:
            yield Picture(index, str(files[index]), partial(decode, files[index], encoding))

    return Reel(len(files), pictures)


def _stack(path: Path, encoding: Encoding) -> Reel:
    shape = encoding.raw_shape(path)
    if encoding.bit_depth is None:
        raise UsageError(f"{path} could hold frames of one or two bytes a pixel; {ASK_FOR_DEPTH}")
    width = math.ceil(encoding.bit_depth / 8)
    size = width * math.prod(shape)
    length, spare = divmod(path.stat().st_size, size)
    if spare or not length:
        raise UsageError(
            f"{path} is not a whole number of {shape[1]}x{shape[0]} frames of {8 * width} bits: "
            f"{spare} bytes are left over"
        )

    def read(index: int) -> Ints:
        return mapped(path, index * size, size).view(f"<u{width}").reshape(shape)

    def pictures(wanted: slice) -> Iterator[Picture]:
        return (
            Picture(index, f"{path}, frame {index}", partial(read, index)) for index in range(length)[wanted]
        )

    return Reel(length, pictures)


def _video(path: Path, stated_length: int, wanted: slice) -> Iterator[Picture]:
    def read(index: int) -> Ints:
        decoded, pixels = video.retrieve()
        if not decoded:
            raise UnreadableError(f"{path}: frame {index} cannot be decoded")
        return pixels

    def missing(index: int) -> Ints:
        raise UnreadableError(f"{path} ends at frame {index}, of the {stated_length} that it states")

    index, chosen = 0, range(2**62)[wanted]
    with _opened(path) as video:
        while index < chosen.stop and video.grab():  # seeking is not exact in every codec
            if index in chosen:
                yield Picture(index, f"{path}, frame {index}", partial(read, index))
            index += 1
    if index < min(chosen.stop, stated_length - 1):  # a length worked out from a duration may be one over
        yield Picture(index, str(path), partial(missing, index))


@contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    video = cv2.VideoCapture(str(path.resolve()))
    try:
        if not video.isOpened():
            raise UsageError(f"{path} is not a video that can be read")
        tag = int(video.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)).to_bytes(4, "little", signed=True)
        # Going by way of colour is slower, drops low bits, and clips the darks of grey H.264.
        if tag in _LUMA_FORMATS:
            video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        yield video
    finally:
        video.release()

"""Opens a recording of whole frames: a folder of images, a video, or a stack of raw frames."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from irispole.core.errors import UsageError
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
from irispole.sources.pictures import Picture, Reel


def open_reel(path: Path, encoding: Encoding) -> Reel:
    if path.is_dir():
        return _folder(path, encoding)
    if path.suffix.lower() == RAW:
        return _stack(path, encoding)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise UsageError(f"{path} is one image; a recording is a folder of them, or a video")
    try:
        from irispole.sources.video import open_video
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{path} is not a video that can be read here, without the library {error.name}; "
            "on a PC, 'irispole record' turns a video into a compact recording"
        ) from None
    return open_video(path)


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

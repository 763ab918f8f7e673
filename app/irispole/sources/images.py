"""Image files as 8-bit grey pixels."""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from irispole.core.errors import UnreadableError, UsageError
from irispole.core.geometry import Gray, Ints
from irispole.vision.resample import thumbnail_factor

RAW = ".raw"
IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", RAW, ".tif", ".tiff", ".webp"})
RESULTS_MARK = "results.jsonl"  # marks a folder whose images irispole made
MOST_PIXELS = 2**27  # eight times the sensor's
MOST_FILE_BYTES = 2**30
_LEAST_SIDE_PX = 8
_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
_NETPBM_HEADER = re.compile(rb"P[2356]" + (_GAP + rb"(\d{1,5})") * 3 + rb"\s")
ASK_FOR_DEPTH = "say how many bits the camera wrote, with --bit-depth 8, 10, 12 or 16"


@dataclass(frozen=True)
class Encoding:
    """What a file may not say about its own pixels."""

    bit_depth: int | None = None  # how many of 16 bits are in use
    raw_size: tuple[int, int] | None = None  # columns and rows of a headerless frame

    def raw_shape(self, path: Path) -> tuple[int, int]:
        if self.raw_size is None:
            raise UsageError(
                f"{path}: raw frames have no header; give their size, such as --raw-size 4096x4096"
            )
        return self.raw_size[1], self.raw_size[0]


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def image_files(
    folder: Path, recursive: bool = False, wanted: Callable[[Path], bool] = is_image
) -> list[Path]:
    """In natural order, so that 2 comes before 10. Hidden files, such as macOS leaves, are not images."""
    files = [
        path
        for path in folder.glob("**/*" if recursive else "*")
        if wanted(path) and not path.name.startswith(".") and not path.is_dir()
    ]
    return natsorted(sorted(files), key=str, alg=ns.IGNORECASE)


def images_below(folder: Path, wanted: Callable[[Path], bool] = is_image) -> list[Path]:
    """Those of a folder and its subfolders, except hidden ones and those that irispole's results are in."""
    files = image_files(folder, recursive=True, wanted=wanted)
    subfolders = {folder / part for file in files for part in file.relative_to(folder).parents[:-1]}
    skipped = {path for path in subfolders if path.name.startswith(".") or (path / RESULTS_MARK).exists()}
    return [file for file in files if skipped.isdisjoint(file.parents)]


def read_image(path: Path, encoding: Encoding = Encoding()) -> Gray:
    """The result may be read-only."""
    return to_gray(decode(path, encoding), encoding.bit_depth, str(path))


def decode(path: Path, encoding: Encoding) -> Ints:
    """The file's own channels and depth. Plain pixels are not copied, which would cost most."""
    if path.is_file() and path.stat().st_size > MOST_FILE_BYTES:
        raise UnreadableError(f"{path}: the file is over 1 GiB")
    data = mapped(path)
    if path.suffix.lower() == RAW:
        rows, columns = encoding.raw_shape(path)
        if len(data) not in (rows * columns, 2 * rows * columns):
            raise UnreadableError(f"{path}: {len(data)} bytes is not {columns}x{rows} pixels of 8 or 16 bits")
        return data.view(f"<u{len(data) // (rows * columns)}").reshape(rows, columns)
    header = _NETPBM_HEADER.match(data[:1024].tobytes())
    columns, rows, white = map(int, header.groups()) if header else (0, 0, 0)
    if header and header[0].startswith(b"P5") and white < 256 and rows * columns <= len(data) - header.end():
        return data[header.end() :][: rows * columns].reshape(rows, columns)
    try:
        pixels = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        pixels = None
    if pixels is None or _is_cut_jpeg(data):
        raise UnreadableError(f"{path}: damaged, not an image, or over {MOST_PIXELS >> 20} Mpixel")
    if 255 < white < 2**15 and not encoding.bit_depth:  # the header states the depth
        return to_gray(pixels, white.bit_length(), str(path))
    return pixels


def _is_cut_jpeg(data: Ints) -> bool:
    """OpenCV 4 fills in what is missing. An end mark in the first 64 KiB may be that of a preview."""
    content = data.tobytes() if data[:2].tobytes() == b"\xff\xd8" else b""
    return content.rfind(b"\xff\xd9") < min(content.rfind(b"\xff\xda"), 2**16)


def mapped(path: Path, offset: int = 0, length: int = 0) -> Ints:
    """Bytes of a file, by default all, without reading them."""
    try:
        with path.open("rb") as file:
            start = offset - offset % mmap.ALLOCATIONGRANULARITY
            content = mmap.mmap(
                file.fileno(), length and length + offset - start, access=mmap.ACCESS_READ, offset=start
            )
    except OSError as error:
        raise UnreadableError(f"{path}: {error.strerror}") from None
    except ValueError:
        raise UnreadableError(f"{path}: the file is {'cut short' if length else 'empty'}") from None
    return np.frombuffer(content, np.uint8, offset=offset - start)


def depth_in_doubt(pixels: Ints) -> bool:
    """Either a 16-bit picture so dark that under 16 levels are left, or one of fewer bits."""
    return bool(pixels.dtype == np.uint16 and pixels.max() < 2**12)


def to_gray(pixels: Ints, bit_depth: int | None, name: str) -> Gray:
    rows, columns = pixels.shape[:2]
    if (
        min(rows, columns) < max(_LEAST_SIDE_PX, thumbnail_factor((rows, columns)))
        or rows * columns > MOST_PIXELS
    ):
        raise UnreadableError(f"{name}: {columns}x{rows} pixels is too small, too thin or too large")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise UnreadableError(f"{name}: its pixels are {pixels.dtype}; save it with 8 or 16 bits")
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    if pixels.dtype == np.uint8:
        return pixels
    if bit_depth is None and depth_in_doubt(pixels) and pixels.any():
        raise UnreadableError(
            f"{name}: no value of this 16-bit image is over {pixels.max()}; {ASK_FOR_DEPTH}"
        )
    bits = bit_depth or 16
    if bits < 16 and (peak := int(pixels.max())) >> bits:
        raise UnreadableError(f"{name}: it holds the value {peak}, which is too large for --bit-depth {bits}")
    return np.right_shift(pixels, bits - 8, out=np.empty(pixels.shape, np.uint8), casting="unsafe")


def png(pixels: Gray) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()


def jpeg(pixels: Gray, quality: int = 75) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()

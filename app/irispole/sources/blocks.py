"""A file of checksummed blocks, in which damage costs only the blocks that it touches."""

from __future__ import annotations

import mmap
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

_HEADER = struct.Struct("<II")  # the content's length and CRC-32
_MOST_BYTES = 2**28


@dataclass(frozen=True)
class Damage:
    """A stretch that holds no good block."""

    size_bytes: int
    least_blocks: int  # as many as can still be made out in it, and at least one

    def joined(self, other: Damage) -> Damage:
        return Damage(self.size_bytes + other.size_bytes, self.least_blocks + other.least_blocks)


def block(content: bytes) -> bytes:
    return _HEADER.pack(len(content), zlib.crc32(content)) + content


def read_blocks(file: BinaryIO, start: int, mark: bytes) -> Iterator[bytes | Damage]:
    """The contents, from `start` on. Each has `mark` after its first byte, by which the next is found."""
    end = file.seek(0, 2)
    while start < end:
        if content := _content_at(file, start):
            yield content
            start += _HEADER.size + len(content)
            continue
        stop, marks = _next_good(file, start, end, mark)
        yield _rescued(file, start, stop) or Damage(stop - start, max(marks, 1))
        start = stop


def _content_at(file: BinaryIO, start: int, known_length: int | None = None) -> bytes | None:
    file.seek(start)
    if len(header := file.read(_HEADER.size)) < _HEADER.size:
        return None
    stated_length, checksum = _HEADER.unpack(header)
    length = stated_length if known_length is None else known_length
    if not 0 < length <= _MOST_BYTES:
        return None
    content = file.read(length)
    return content if len(content) == length and zlib.crc32(content) == checksum else None


def _next_good(file: BinaryIO, start: int, end: int, mark: bytes) -> tuple[int, int]:
    """Where the next good block begins, or else the end; and how many marks lie before that."""
    before_mark, marks = _HEADER.size + 1, 0
    with mmap.mmap(file.fileno(), end, access=mmap.ACCESS_READ) as content:
        found = content.find(mark, start + before_mark)
        while found >= 0:
            if _content_at(file, found - before_mark):
                return found - before_mark, marks
            found, marks = content.find(mark, found + 1), marks + 1
    return end, marks


def _rescued(file: BinaryIO, start: int, stop: int) -> bytes | None:
    """If only its length was damaged, a block reaches to the next one and still has its checksum."""
    return _content_at(file, start, known_length=stop - start - _HEADER.size)

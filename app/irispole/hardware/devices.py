"""The grabber as Linux shows it: the user's half of irispole_grabber.c, which is in the Yocto layer."""

from __future__ import annotations

import errno
import fcntl
import mmap
import os
import select
import struct
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from irispole.core.errors import IrispoleError
from irispole.core.geometry import Gray

DEVICE = Path("/dev/irispole-grabber")

_REGISTERS_OFFSET = 1 << 32
_BYTE_RANGE = struct.Struct("QQ")  # start and size
_GET_BUFFER = 0x801049E0  # _IOR('I', 0xE0, struct byte_range)
_INVALIDATE = 0x401049E1  # _IOW('I', 0xE1, struct byte_range)
_WORD_BYTES = 4
_POLL_S = 0.001


class Fabric(Protocol):
    """The grabber's registers and interrupt. Benches put the simulated RTL behind this."""

    def read(self, register: int) -> int: ...

    def write(self, register: int, value: int) -> None: ...

    def wait_for_interrupt(self, timeout_s: float) -> bool:
        """False if the time ran out."""

    def pause(self, duration_s: float) -> None: ...

    def close(self) -> None: ...


def poll(fabric: Fabric, condition: Callable[[], object], timeout_s: float) -> bool:
    """Whether something that has no interrupt came true in time."""
    for _ in range(round(timeout_s / _POLL_S)):
        if condition():
            return True
        fabric.pause(_POLL_S)
    return bool(condition())


@dataclass(frozen=True)
class DmaBuffer:
    """Memory that the fabric writes behind the CPU's cache."""

    address: int
    size_bytes: int
    read: Callable[[int, int], Gray]  # by offset and size; only those bytes are dropped from the cache

    def rows(self, offset: int, count: int, width: int) -> Gray:
        """A view of what the fabric wrote there."""
        return self.read(offset, count * width).reshape(count, width)


def check_present() -> None:
    """Safe beside the grabber's owner."""
    if not DEVICE.exists():
        raise IrispoleError(
            f"there is no {DEVICE}: on a pole, run `irispole load-fabric` and look for {DEVICE.name} in dmesg"
        )


class GrabberDevice:
    """The `Fabric` of a real pole. One process has it at a time, and the kernel stops it if that dies."""

    def __init__(self) -> None:
        check_present()
        try:
            self._file = DEVICE.open("r+b", buffering=0)
        except OSError as error:
            if error.errno == errno.EBUSY:
                raise IrispoleError(f"another process is using {DEVICE}") from None
            raise IrispoleError(
                f"cannot use {DEVICE}: {error.strerror}; run as root or as irispole"
            ) from None
        address, size = _BYTE_RANGE.unpack(fcntl.ioctl(self._file, _GET_BUFFER, bytes(_BYTE_RANGE.size)))
        self.buffer = DmaBuffer(address, size, self._read_buffer)
        self._frames = np.frombuffer(self._map(0, size), np.uint8)
        # Through NumPy, each access is one whole word.
        self._registers = np.frombuffer(self._map(_REGISTERS_OFFSET, mmap.PAGESIZE), np.uint32)

    def read(self, register: int) -> int:
        return int(self._registers[register // _WORD_BYTES])

    def write(self, register: int, value: int) -> None:
        try:
            os.pwrite(self._file.fileno(), value.to_bytes(_WORD_BYTES, sys.byteorder), register)
        except PermissionError:  # the ring has lost its address
            raise IrispoleError("the fabric was reset while capturing") from None

    def wait_for_interrupt(self, timeout_s: float) -> bool:
        return bool(select.select([self._file], [], [], timeout_s)[0])

    def pause(self, duration_s: float) -> None:
        time.sleep(duration_s)

    def close(self) -> None:
        del self._frames, self._registers  # while they are mapped, the device is still ours
        self._file.close()

    def _map(self, offset: int, size: int) -> mmap.mmap:
        return mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=offset)

    def _read_buffer(self, offset: int, size: int) -> Gray:
        fcntl.ioctl(self._file, _INVALIDATE, _BYTE_RANGE.pack(offset, size))
        return self._frames[offset : offset + size]

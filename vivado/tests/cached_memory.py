"""The frame buffer as the CPU sees it: behind a cache that never refreshes by itself."""

import numpy as np

from irispole.hardware.devices import DmaBuffer

ADDRESS = 0x6000_1000


def slot_bytes(shape):
    return shape[0] * shape[1] * 257 // 256


class CachedMemory:
    """Stands in for the kernel's driver, under the real DmaBuffer."""

    def __init__(self, shape, slots):
        self.ram = np.zeros(slots * slot_bytes(shape), np.uint8)
        self.cache = np.full_like(self.ram, 0x5A)
        self.invalidated = []

    def open(self):
        return DmaBuffer(ADDRESS, self.ram.size, self._read)

    def _read(self, offset, size):
        assert offset + size <= self.ram.size
        self.cache[offset : offset + size] = self.ram[offset : offset + size]
        self.invalidated.append((offset, size))
        return self.cache[offset : offset + size]

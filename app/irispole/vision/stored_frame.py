"""A frame whose pixels are all in memory."""

from __future__ import annotations

from dataclasses import dataclass

from irispole.core.geometry import Gray, Window
from irispole.vision.resample import thumbnail


@dataclass(frozen=True)
class StoredFrame:
    index: int
    time_s: float
    pixels: Gray
    thumbnail: Gray

    @classmethod
    def of(cls, pixels: Gray, index: int = 0, time_s: float = 0.0) -> StoredFrame:
        return cls(index, time_s, pixels, thumbnail(pixels))

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def crop(self, window: Window) -> Gray:
        return window.of(self.pixels).copy()

    def release(self) -> None:
        """Its memory goes when nothing refers to it."""

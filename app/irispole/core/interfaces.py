"""The seams between the pipeline and where it runs: the pole and the simulator each supply these."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from irispole.core.geometry import Gray, Window

THUMBNAIL_PX = 256


class Frame(Protocol):
    """One exposure. It may be read from any thread until it is released."""

    @property
    def index(self) -> int:
        """Counts exposures, lost ones included."""

    @property
    def time_s(self) -> float:
        """When it was exposed, on the source's own clock."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def thumbnail(self) -> Gray:
        """As `vision.resample.thumbnail` computes it. It outlives the frame."""

    def crop(self, window: Window) -> Gray:
        """A copy of the native pixels in a window that lies inside the frame."""

    def release(self) -> None:
        """Hands the frame's memory back to its source."""


@dataclass(frozen=True)
class LostFrame:
    """An exposure that the source could not deliver."""

    index: int
    time_s: float
    reason: str  # counted: "dropped", "unreadable", "damaged"
    detail: str = ""  # for people


def lost_frames(
    first_index: int, count: int, damaged: int, next_time_s: float, period_s: float
) -> list[LostFrame]:
    """A gap before a frame. Cameras say how many of its exposures were damaged, but not which."""
    return [
        LostFrame(
            first_index + i, next_time_s - (count - i) * period_s, "damaged" if i < damaged else "dropped"
        )
        for i in range(count)
    ]


class FrameSource(Protocol):
    @property
    def live(self) -> bool:
        """Whether it shows people who are there now. If so, its frames' times keep pace with real time."""

    def __iter__(self) -> Iterator[Frame | LostFrame]:
        """Every exposure, in order. The reader may hold up to three frames at once."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Tensor:
    """A network's input or output. A real value is `integer * 2**-fix_point`."""

    name: str
    shape: tuple[int, int, int, int]  # NHWC, with a batch of one
    fix_point: int


class Engine(Protocol):
    """Runs one network in the DPU's integer arithmetic."""

    @property
    def input(self) -> Tensor: ...

    @property
    def outputs(self) -> tuple[Tensor, ...]: ...

    def run(self, pixels: NDArray[np.int8]) -> list[NDArray[np.int8]]:
        """One array for each of `outputs`, valid until the next run."""

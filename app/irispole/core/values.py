"""What passes from stage to stage."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from irispole.core.geometry import Circle, Gray, Placement

# The subject's own left and right. Their right eye is on the left of the picture.
LEFT, RIGHT, UNKNOWN = SIDES = "left", "right", "unknown"
MOST_CROP_PX = 480
SURROUND_PX = 704, 544  # a VGA image, and room for the detector's error
PATTERN_SHAPE = (64, 512)
CLEAR, TEXTURED, PRINTED = "clear", "textured", "printed"
NOT_ASSESSED, UNCHECKED = "not_assessed", "unchecked"


class Rejected(Exception):  # noqa: N818 (a normal outcome, not an error)
    """An eye gives no pattern. The one argument is the reason that is counted."""


@dataclass(frozen=True)
class Crop:
    pixels: Gray
    placement: Placement  # in the frame
    iris: Circle  # the detector's estimate, in the crop's pixels
    surround: Crop | None = None  # a wider cut of the same eye, if ISO images are wanted


@dataclass(frozen=True)
class Pattern:
    """Row 0 is at the pupil. Column 0 is at three o'clock, and columns run clockwise on screen."""

    pixels: Gray
    mask: Gray  # 255 is usable


@dataclass(frozen=True)
class Verdict:
    """What one check for fakes found."""

    verdict: str = NOT_ASSESSED  # or CLEAR; or the check's own fake, TEXTURED or PRINTED
    score: float | None = None  # 0 to 1; above a half is a fake
    simulated: bool = False  # the only fakes that the check has seen were simulated


@dataclass(frozen=True)
class Verdicts:
    lens: Verdict = Verdict()
    print: Verdict = Verdict()
    checked: bool = False  # the checks were on

    @property
    def unchecked(self) -> bool:
        """The checks were on, and one could not judge this eye."""
        return self.checked and NOT_ASSESSED in (self.lens.verdict, self.print.verdict)

    @property
    def refusal(self) -> str | None:
        """A print comes first, since its dots can also pass for a lens."""
        if self.print.verdict == PRINTED:
            return PRINTED
        if self.lens.verdict == TEXTURED:
            return TEXTURED
        return UNCHECKED if self.unchecked else None

    @property
    def outcome(self) -> str:
        """The one word that is counted."""
        return self.refusal or (CLEAR if self.checked else NOT_ASSESSED)

    def fields(self) -> dict[str, dict[str, object]]:
        return {"lens": vars(self.lens), "print": vars(self.print)}


class EyeKey(NamedTuple):
    """Names one eye of one person. Passage numbers start again with detectd, so the stream is part of it."""

    stream: str
    passage: int
    side: str


@dataclass(frozen=True)
class Sighting:
    """One eye in one frame of a stream."""

    source: str
    frame: int
    time_s: float
    passage: int
    side: str
    score: float
    focus: float
    captured_s: float = 0.0  # when it was exposed, on `core.clock`. No stage of vision uses it
    stream: str = ""  # random, and new each time that a recording or a camera is opened
    live: bool = False  # from a camera. Only then may it open a door
    track: int | None = None  # detectd's passage, once segmentd has confirmed or overruled it by the iris

    @property
    def eye(self) -> EyeKey:
        return EyeKey(self.stream, self.passage, self.side)

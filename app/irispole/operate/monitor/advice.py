"""What an installer should do next, in plain words. It gives no direction without evidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from irispole.operate.monitor.light import Light, typical
from irispole.operate.monitor.visit import FURTHER, NEARER, Visit

_RECENT_VISITS = 3  # one odd walker does not decide, and a correction shows after two
_MOST_OFFSET_MM = 45  # a quarter of the field of view
_ENOUGH_SHARP_FRAMES = 2


@dataclass(frozen=True)
class Advice:
    tone: str  # "good", "weak", "warn" or "bad"
    title: str
    text: str


WAITING = Advice("weak", "Waiting for frames", "The first should come within a moment.")
NO_FRAMES = Advice("bad", "No frames", "The camera has stopped. Run 'irispole doctor' on the pole.")
STOPPED = Advice("bad", "detectd has stopped", "If it does not restart, run 'irispole doctor' on the pole.")
HUNG = Advice("bad", "A DPU has hung", "The camera is not at fault. If it does not recover, reboot the pole.")

_NOBODY = Advice("weak", "Walk past the pole", "Nobody has passed yet. Look at the camera as you go.")
_NO_EYES = Advice(
    "bad",
    "No eyes found",
    "Someone passed unseen. Go by their picture below: if it shows a chin, raise the aim; if hair, lower it; "
    "if a blur, turn the focus ring; if little at all, check the strobe.",
)
_FILTERED = Advice("bad", "Sharp eyes are rejected", "The filter passed none of them. Check its settings.")
_GOOD = Advice("good", "Aim, focus and light are good", "The last walkers gave sharp eyes near the middle.")
_TURNS = {
    FURTHER: "Eyes are still sharpening as they leave. Focus the lens further away.",
    NEARER: "Eyes are sharpest as they appear. Focus the lens nearer.",
}


def advise(visits: Sequence[Visit]) -> list[Advice]:
    """The most urgent first. `visits` are the latest first."""
    recent = visits[:_RECENT_VISITS]
    if not recent:
        return [_NOBODY]
    seen = [visit for visit in recent if visit.best]
    if 2 * len(seen) < len(recent):
        return [_NO_EYES]
    light = typical([visit.best.light for visit in seen if visit.best])
    return [*_aim(seen), *_focus(seen), *_light(light)] or [_GOOD]


def _aim(visits: list[Visit]) -> Iterator[Advice]:
    right_mm, down_mm = (
        _usual(visit.rights_mm for visit in visits),
        _usual(visit.downs_mm for visit in visits),
    )
    if abs(down_mm) > _MOST_OFFSET_MM:
        way, where = ("lower", "below") if down_mm > 0 else ("higher", "above")
        text = f"Eyes pass {abs(down_mm) / 10:.0f} cm {where} the middle of the picture."
        yield Advice("warn", f"Aim {way}", text)
    if abs(right_mm) > _MOST_OFFSET_MM:
        way = "right" if right_mm > 0 else "left"
        text = f"Faces pass {abs(right_mm) / 10:.0f} cm {way} of the middle, as seen from behind the camera."
        yield Advice("warn", f"Aim further {way}", text)


def _usual(by_visit: Iterable[list[float]]) -> float:
    """Over whole walks, since a head sways. Zero if none of them tells."""
    return median([median(offsets_mm) for offsets_mm in by_visit if offsets_mm] or [0])


def _focus(visits: list[Visit]) -> Iterator[Advice]:
    sharp_frames = median(max(visit.sharp.values(), default=0) for visit in visits)
    if sharp_frames >= _ENOUGH_SHARP_FRAMES:
        if not any(visit.passed for visit in visits):
            yield _FILTERED
        return
    turn = _turn(visits)
    if any(visit.focus_unknown for visit in visits) and not turn:
        yield Advice("warn", "Focus cannot be judged", "Noise hides the pupil's edge. It needs more light.")
    elif sharp_frames:
        remedy = turn or "Clean the window and refocus, or run 'irispole calibrate'."
        yield Advice("warn", "Barely in focus", f"A blink would lose someone. {remedy}")
    else:
        remedy = turn or "Stand where eyes should be captured, and turn the focus ring until the meter peaks."
        yield Advice("bad", "Never in focus", remedy)


def _turn(visits: list[Visit]) -> str | None:
    """No walker may disagree, and a rough trend needs a second."""
    telling = [visit for visit in visits if visit.turn]
    if len({visit.turn for visit in telling}) != 1 or (len(telling) == 1 and telling[0].rough):
        return None
    return _TURNS[str(telling[0].turn)]


def _light(light: Light) -> Iterator[Advice]:
    if light.too_dark:
        text = "Check that the strobe fires and points at the face, or raise sensor.gain."
        yield Advice("warn", "Too dark", text)
    if light.too_bright:
        yield Advice("warn", "Too bright", "Lower sensor.gain, or else sensor.exposure_us.")
    if light.glare:
        yield Advice("warn", "Glare on the iris", "Shade sunlight, or move the strobe further from the lens.")

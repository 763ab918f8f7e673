"""Proposes focus and exposure settings from a few walk-bys, and says what they would yield."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median

import msgspec
import yaml

from irispole.core.config import Config
from irispole.core.errors import IrispoleError
from irispole.core.interfaces import Frame, LostFrame
from irispole.core.schema import limits
from irispole.core.sensor_settings import SensorSettings
from irispole.core.values import UNKNOWN
from irispole.operate.monitor.light import BEST_LEVEL, Light, measure_light, typical
from irispole.vision.focus import LEAST_MATCHABLE_FOCUS
from irispole.vision.following import Follower
from irispole.vision.stages import analyse
from irispole.wiring.platform import Platform
from irispole_sim.evaluate.text import percent, table

_MARGIN = 0.8  # for walkers faster than those recorded
_MOST_OF_PEAK = 0.6  # or someone who stood still in the focus would set a bar that no walker reaches
_LONGEST_EXPOSURE_US = 1000.0  # smears a fast walker by 10 px
_LEAST_FRAMES = 5  # an eye seen in fewer, and never sharp, is a flicker
_ENOUGH_PEOPLE = 5


@dataclass
class SurveyedEye:
    """One eye of one passage."""

    frames: int = 0
    peak: float = -1.0  # its best focus
    light: Light = field(default_factory=lambda: Light(0, 0))  # at that moment
    patterns: list[float] = field(default_factory=list)  # the focus of each frame that gives one


Person = list[SurveyedEye]


def survey(platform: Platform, recordings: Iterable[Iterable[Frame | LostFrame]]) -> list[Person]:
    """Runs the pole's stages on every eye that either the present filter or a proposal could pass."""
    config, stages = platform.config, platform.profile.stages
    detector, segmenter = platform.engine("detector"), platform.engine("segmenter")
    least_focus = min(LEAST_MATCHABLE_FOCUS, _limit(config))
    people: defaultdict[int, defaultdict[str, SurveyedEye]] = defaultdict(lambda: defaultdict(SurveyedEye))
    passages = itertools.count()
    for recording in recordings:
        follower = Follower(stages, detector, config, passages)
        for frame in (frame for frame in recording if not isinstance(frame, LostFrame)):
            for seen in follower.see(frame).eyes:
                eye = people[seen.passage][seen.side]
                eye.frames += 1
                if seen.focus > eye.peak:
                    eye.peak, eye.light = seen.focus, measure_light(seen.crop)
                if seen.focus >= least_focus and analyse(stages, segmenter, seen.crop, config).pattern:
                    eye.patterns.append(seen.focus)
    return [person for sides in people.values() if (person := _person(sides))]


def _person(sides: dict[str, SurveyedEye]) -> Person:
    """An eye of unknown side beside known ones is one of them, seen before its side was clear."""
    return [
        eye
        for side, eye in sides.items()
        if eye.patterns or (eye.frames >= _LEAST_FRAMES and (side != UNKNOWN or len(sides) == 1))
    ]


def propose_focus(eyes: Sequence[SurveyedEye], best_frames: int) -> float | None:
    """Leaves nine eyes in ten a frame more than is delivered, with a margin. None if none was ever sharp."""
    sharp = [
        focuses for eye in eyes if (focuses := sorted(f for f in eye.patterns if f >= LEAST_MATCHABLE_FOCUS))
    ]
    if not sharp:
        return None
    needed = sorted(focuses[-best_frames - 1 :][0] for focuses in sharp)[len(sharp) // 10]
    most = _MOST_OF_PEAK * median(focuses[-1] for focuses in sharp)
    return max(math.floor(min(_MARGIN * needed, most)), LEAST_MATCHABLE_FOCUS)


def propose_sensor(sensor: SensorSettings, light: Light) -> SensorSettings:
    """For a linear sensor. The strobe is left alone: its dose is a matter of eye safety."""
    if not (light.too_dark or light.too_bright):
        return sensor
    wanted = _signal(sensor) * BEST_LEVEL / max(light.level, 1)
    longest_us = min(max(sensor.exposure_us, _LONGEST_EXPOSURE_US), _strobe_window_us(sensor))
    exposure_us = _allowed("exposure_us", round(min(wanted, longest_us), -1))
    return msgspec.structs.replace(
        sensor, exposure_us=exposure_us, gain=_allowed("gain", round(wanted / exposure_us, 1))
    )


def _strobe_window_us(sensor: SensorSettings) -> float:
    """How far into an exposure the LED stays lit. If it never lights one, the light is not the pole's."""
    lit_us = sensor.strobe_us - sensor.strobe_lead_us
    return lit_us if sensor.strobe_us and lit_us > 0 else math.inf


def _signal(sensor: SensorSettings) -> float:
    return min(sensor.exposure_us, _strobe_window_us(sensor)) * sensor.gain


def _allowed(name: str, value: float) -> float:
    low, high = limits(SensorSettings, name)
    return float(min(max(value, low), high))


def _limit(config: Config) -> float:
    return config.filter.least_focus if config.filter.enabled else 0.0


def proposal(people: Sequence[Person], config: Config) -> tuple[str, bool]:
    """A configuration file with its reasons as comments, and whether any eye was sharp enough to go by."""
    eyes = [eye for person in people for eye in person]
    if not eyes:
        raise IrispoleError(
            "nobody's eyes were found; aim the pole with 'irispole monitor', and record again"
        )
    light, least_focus = typical([eye.light for eye in eyes]), propose_focus(eyes, config.passage.best_frames)
    sensor = propose_sensor(config.sensor, light)
    settings = {"sensor": {"exposure_us": sensor.exposure_us, "gain": sensor.gain}}
    columns = {"Now": _figures(people, _limit(config), light.level, config.sensor)}
    if least_focus is not None:
        settings["filter"] = {"enabled": True, "least_focus": float(least_focus)}
    level = min(light.level * _signal(sensor) / _signal(config.sensor), 255)
    columns["Proposed"] = _figures(people, least_focus or _limit(config), level, sensor)
    rows = {row: {name: column[row] for name, column in columns.items()} for row in columns["Now"]}
    comments = [*table("", rows).splitlines(), "", *_notes(people, light, config.sensor, sensor)]
    text = "".join(f"# {line}".rstrip() + "\n" for line in comments) + yaml.safe_dump(settings)
    return text, least_focus is not None


def _figures(people: Sequence[Person], limit: float, level: float, sensor: SensorSettings) -> dict[str, str]:
    counts = [[sum(focus >= limit for focus in eye.patterns) for eye in person] for person in people]
    each = list(itertools.chain(*counts))
    return {
        "filter.least_focus": f"{limit:g}",
        "People with a pattern": percent(sum(map(any, counts)), len(counts)),
        "Eyes with a pattern": percent(sum(map(bool, each)), len(each)),
        "Patterns": str(sum(each)),
        "sensor.exposure_us": f"{sensor.exposure_us:g}",
        "sensor.gain": f"{sensor.gain:g}",
        "Iris brightness, of 255": f"{level:.0f}",
    }


def _notes(people: Sequence[Person], light: Light, now: SensorSettings, new: SensorSettings) -> Iterator[str]:
    yield "Yields are measured on these recordings, as they were exposed."
    if new != now:
        yield "The proposed brightness is estimated, and assumes that 'Now' is how they were recorded."
    if new.gain > now.gain:
        yield "Gain raises noise too. More light on the face would be better."
    if light.too_bright and light.clipped > 0.5:
        yield "The iris is white, so how much too bright it is cannot be told. Record again and repeat."
    if light.glare:
        yield "There is glare on the irises, which no setting cures. Shade sunlight, or move the strobe."
    if blurred := sum(all(eye.peak < LEAST_MATCHABLE_FOCUS for eye in person) for person in people):
        yield f"{blurred} of {len(people)} people were never sharp; 'irispole monitor' shows why."
    if len(people) < _ENOUGH_PEOPLE:
        yield f"Record at least {_ENOUGH_PEOPLE} walk-bys, some of them fast, before you rely on this."

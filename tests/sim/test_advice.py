"""From rendered walkers, through the real detector and filter, to the monitor's advice.

IRISPOLE_SWEEP=1 tries every focus distance and offset at the sensor's full size, which takes minutes.
"""

import math
import os
from statistics import median

import pytest

from irispole.core import clock
from irispole.core.anatomy import IRIS_MM
from irispole.core.config import load_config
from irispole.operate.monitor.state import State
from irispole.operate.monitor.watch import Standard
from irispole.sources import compact
from irispole.vision.following import Follower
from irispole.wiring.profiles import DEFAULT, PAPER
from irispole_sim.pc import Pc
from irispole_sim.synth.cast import Cast
from irispole_sim.synth.optics import FOCUS_M
from irispole_sim.synth.walkby import Film, Scene

SWEEP = bool(os.environ.get("IRISPOLE_SWEEP"))
FRAME_PX = 4096 if SWEEP else 2048
GOOD = "Aim, focus and light are good"
WAYS = {"Aim further left": -1, "Aim further right": 1, "Aim higher": -1j, "Aim lower": 1j}
if SWEEP:
    FOCUSES_M = 0.5, 0.6, 0.75, 0.9, 1.0, 1.15, 1.3, 1.5, 1.7, 2.0, 2.3, 2.8, 4, 10, math.inf
    SHIFTS_MM = [way * mm for way in WAYS.values() for mm in (30, 60, 90)]
    POLES = [(focus_m, 0) for focus_m in FOCUSES_M] + [(FOCUS_M, shift) for shift in SHIFTS_MM]
    POLES = [(*pole, light) for pole in [*POLES, (1.0, -70), (1.5, 90), (2.8, 70)] for light in (1, 0.1)]
else:
    POLES = [(0.6, 0, 1), (math.inf, 0, 1), (FOCUS_M, 0, 0.1), (0.9, 0, 0.1), (1.15, 90, 0.1)]


@pytest.fixture
def watch(tmp_path, monkeypatch):
    """Returns the page's advice by title, and where the walkers truly passed."""

    def watch(profile=DEFAULT, settings=(), **scene):
        pc, now_s = Pc(profile, load_config(profile.defaults, None, settings)), [0.0]
        monkeypatch.setattr(clock, "now_s", lambda: now_s[0])
        state = State(tmp_path, Standard(pc.config.filter.least_focus, profile is DEFAULT))
        follower = Follower(profile.stages, pc.engine("detector"), pc.config)
        scene = {"seed": 18, "people": 2, "speed_m_s": 2, "mishaps": False, "frame_px": FRAME_PX} | scene
        film = Film(Scene(**scene), Cast.of(None, None, None, pc))
        for shot in film:
            now_s[0] = shot.time_s
            state.show(compact.encode("film", shot, follower.see(shot).candidates, profile.stages.cut))
        now_s[0] += 1
        advice = {each["title"]: each["text"] for each in state.as_json()["advice"]}
        return advice, true_offset_mm(film.truth)

    return watch


def true_offset_mm(truth):
    offsets = []
    for irises in ([eye["iris"] for eye in frame["eyes"]] for frame in truth["frames"] if frame["eyes"]):
        middle = sum(complex(iris["x"], iris["y"]) for iris in irises) / 2 - FRAME_PX * (0.5 + 0.5j)
        offsets.append(middle * IRIS_MM / (2 * irises[0]["r"]))
    return complex(median(each.real for each in offsets), median(each.imag for each in offsets))


@pytest.mark.parametrize(("focus_m", "shift_mm", "light"), POLES)
def test_the_advice_is_right_or_silent(watch, focus_m, shift_mm, light):
    walkers = (
        {"seed": POLES.index((focus_m, shift_mm, light)), "people": 3, "speed_m_s": None} if SWEEP else {}
    )
    advice, offset_mm = watch(focus_m=focus_m, shift_mm=shift_mm, light=light, **walkers)
    words = " ".join(advice.values())
    print(
        f"{focus_m} m, {offset_mm:.0f} mm, light {light}:",
        *advice,
        words[words.find("Focus the") :][:22],
        sep=" | ",
    )
    assert "lens further away" not in words or focus_m < FOCUS_M
    assert "lens nearer" not in words or focus_m > FOCUS_M
    assert all((offset_mm / way).real > 25 for title, way in WAYS.items() if title in advice)
    assert "Never in focus" not in advice or not 1.35 < focus_m < 2.15
    assert "Too dark" not in advice or light < 1
    assert not {"Too bright", "Glare on the iris", "Walk past the pole"} & advice.keys()
    if GOOD in advice:
        assert (light, 1.2 < focus_m < 2.4) == (1, True)
        assert max(abs(offset_mm.real), abs(offset_mm.imag)) < 60


@pytest.mark.parametrize(("focus_m", "way"), [(0.9, "further away"), (1.15, "further away"), (2.8, "nearer")])
def test_it_says_which_way_to_focus(watch, focus_m, way):
    assert f"Focus the lens {way}" in watch(focus_m=focus_m, people=3)[0]["Never in focus"]


def test_someone_standing_still_is_given_no_direction(watch):
    assert "focus ring" in watch(focus_m=2.2, speed_m_s=0, people=1)[0]["Never in focus"]


@pytest.mark.parametrize("shift_mm", [-70, -95])
def test_a_face_with_one_eye_out_of_the_picture_is_not_taken_for_centred(watch, shift_mm):
    assert list(watch(shift_mm=shift_mm)[0]) == ["Aim further left"]


@pytest.mark.parametrize(
    ("pole", "title"),
    [
        ({}, GOOD),
        ({"settings": ["filter.enabled=false"], "focus_m": 1.0}, "Never in focus"),
        ({"profile": PAPER, "settings": ["filter.least_variance=0"]}, GOOD),
        ({"profile": PAPER, "settings": ["filter.least_variance=16000"]}, "Sharp eyes are rejected"),
    ],
)
def test_sharpness_is_judged_alike_under_any_filter(watch, pole, title):
    assert list(watch(people=1, **pole)[0]) == [title]

import json

import cv2
import pytest
import yaml

from irispole.core.sensor_settings import SensorSettings
from irispole.operate.monitor.light import Light
from irispole.vision.focus import LEAST_MATCHABLE_FOCUS
from irispole_sim.calibrate import SurveyedEye, propose_focus, propose_sensor
from support.command import irispole


def row(text, name):
    """Its figure now, and as proposed."""
    (line,) = [line for line in text.splitlines() if line.startswith(f"# | {name}")]
    return [cell.strip() for cell in line.split("|")[2:4]]


def altered(walkby, folder, change, frames=slice(8, 24)):
    folder.mkdir()
    for path in sorted(walkby.path.glob("*.pgm"))[frames]:
        cv2.imwrite(str(folder / path.name), change(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)))
    return folder


def test_a_replay_with_the_proposal_yields_what_was_promised(walkby, tmp_path):
    proposed = tmp_path / "site.yaml"
    text = irispole("calibrate", walkby.path, "--set=filter.least_focus=200", "--out", proposed).stdout
    assert proposed.read_text() == text
    assert row(text, "Eyes with a pattern") == ["0.0% (0 of 4)", "100.0% (4 of 4)"]
    irispole("replay", walkby.path, "--config", proposed, "--out", tmp_path / "out")
    assert row(text, "Patterns")[1] == str(
        json.loads((tmp_path / "out/summary.json").read_text())["patterns"]
    )
    assert "already exists" in irispole("calibrate", walkby.path, "--out", proposed, status=2).stderr


def test_the_proposed_gain_brings_a_dark_recording_to_the_promised_level(walkby, tmp_path):
    text = irispole("calibrate", altered(walkby, tmp_path / "dark", lambda x: x // 4)).stdout
    gain = yaml.safe_load(text)["sensor"]["gain"]
    again = altered(walkby, tmp_path / "again", lambda x: cv2.convertScaleAbs(x // 4, alpha=gain))
    after = irispole("calibrate", again, f"--set=sensor.gain={gain}").stdout
    assert int(row(after, "Iris brightness")[0]) == pytest.approx(int(row(text, "Iris brightness")[1]), abs=4)
    assert yaml.safe_load(after)["sensor"]["gain"] == gain > 2


def test_recordings_that_cannot_be_gone_by_say_why(walkby, tmp_path):
    blurred = irispole(
        "calibrate", altered(walkby, tmp_path / "soft", lambda x: cv2.blur(x, (21, 21))), status=1
    )
    assert "1 of 1 people were never sharp" in blurred.stdout
    assert "filter" not in yaml.safe_load(blurred.stdout)
    empty = altered(walkby, tmp_path / "empty", lambda x: x, slice(1))
    assert "nobody's eyes were found" in irispole("calibrate", empty, status=1).stderr


@pytest.mark.parametrize(
    ("focuses", "expected"),
    [
        ([[30, 45, 70, 50, 25]], 36),  # four fifths of the third best
        ([[70, 70, 70, 70]], 42),  # someone who stood still
        ([[21, 22]], LEAST_MATCHABLE_FOCUS),
        ([[70, 60, 50]] * 10 + [[21]], 40),  # one blink in eleven does not set it
        ([[12, 15], []], None),
    ],
)
def test_the_focus_limit_leaves_a_frame_to_spare(focuses, expected):
    assert propose_focus([SurveyedEye(patterns=each) for each in focuses], best_frames=2) == expected


@pytest.mark.parametrize(
    ("now", "level", "exposure_us", "gain"),
    [
        ({}, 80, 1000, 1),
        ({}, 25, 1000, 4),  # a longer exposure would smear
        ({"exposure_us": 250}, 25, 1000, 1),
        ({"exposure_us": 250, "strobe_us": 550}, 25, 500, 2),  # nor is there light after the pulse
        ({"gain": 4}, 200, 1000, 2),
        ({}, 200, 500, 1),
        ({}, 0, 1000, 64),
    ],
)
def test_exposure_comes_before_gain_and_the_strobe_is_left_alone(now, level, exposure_us, gain):
    expected = SensorSettings(**now | {"exposure_us": exposure_us, "gain": gain})
    assert propose_sensor(SensorSettings(**now), Light(level, 0)) == expected

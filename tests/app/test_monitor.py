"""The monitor without a browser, shown frames of exact circles."""

import json
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from irispole.core import clock
from irispole.core.errors import UsageError
from irispole.core.geometry import Box, Circle, Window
from irispole.operate.monitor import server
from irispole.operate.monitor.state import State
from irispole.operate.monitor.watch import Standard
from irispole.runtime.tap import Tap, TapListener
from irispole.sources import compact
from irispole.vision.detect import Candidate
from irispole.vision.stored_frame import StoredFrame
from irispole.wiring.profiles import DEFAULT
from support.monitor import monitor
from support.shapes import plain_eye

POLE = [sys.executable, "-m", "irispole"]
SIDE_PX, RADIUS_PX = 512, 16.5  # an eighth of the sensor's scale, so 2.8 px/mm
THROUGH_FOCUS = (8, 12, 20, 40, 60, 45, 20, 12, 8)


def picture(x=168, y=256, levels=(20, 110, 190)):
    iris = Circle(x, y, RADIUS_PX)
    return StoredFrame.of(plain_eye(0, levels, iris=iris, pupil=iris._replace(r=6), shape=(SIDE_PX, SIDE_PX)))


def right_eye(focus, x=168, y=256, passage=0):
    boxes = Box.around(x, y, 80, 40), Box.around(x, y, 2 * RADIUS_PX, 2 * RADIUS_PX)
    return Candidate(*boxes, 0.9, None if focus >= 32 else "out_of_focus", passage, "right", focus)


class Corridor:
    def __init__(self, folder):
        self.now_s, self._passages, self._folder = 100.0, 0, folder

    def open(self):
        self.state = State(self._folder, Standard(32.0))
        self.wait(0.1)

    def show(self, frame, *candidates):
        self.now_s += 1 / 47
        self.state.show(compact.encode("live", frame, list(candidates), DEFAULT.stages.cut))

    def wait(self, seconds):
        empty = StoredFrame.of(np.full((256, 256), 10, np.uint8))
        for _ in range(round(47 * seconds)):
            self.show(empty)

    def walk(self, focuses=THROUGH_FOCUS, levels=(20, 110, 190), **place):
        self.wait(0.1)
        frame, self._passages = picture(levels=levels, **place), self._passages + 1
        for focus in focuses:
            self.show(frame, right_eye(focus, passage=self._passages, **place))
        self.wait(0.6)

    @property
    def advice(self):
        return {advice["title"]: advice["text"] for advice in self.state.as_json()["advice"]}


@pytest.fixture
def corridor(tmp_path, monkeypatch):
    corridor = Corridor(tmp_path)
    monkeypatch.setattr(clock, "now_s", lambda: corridor.now_s)
    corridor.open()
    return corridor


@pytest.mark.parametrize(
    ("walk", "title", "words"),
    [
        ({}, "Aim, focus and light are good", ""),
        ({"y": 88}, "Aim higher", "6 cm above"),
        ({"y": 452}, "Aim lower", "7 cm below"),
        ({"x": 30}, "Aim further left", "5 cm left"),
        ({"x": 336}, "Aim further right", "6 cm right"),
        ({"levels": (5, 25, 45)}, "Too dark", ""),
        ({"levels": (60, 255, 255)}, "Too bright", ""),
        ({"focuses": (8, 12, 20, 12, 8)}, "Never in focus", "focus ring"),
        ({"focuses": range(8, 20)}, "Never in focus", "focus ring"),  # the eye came no nearer
        ({"focuses": (8, 11, 0, 0, 0, 11, 8)}, "Focus cannot be judged", "more light"),
        ({"focuses": (8, 20, 33, 20, 8)}, "Barely in focus", ""),
    ],
)
def test_each_fault_gets_its_own_advice(corridor, walk, title, words):
    assert list(corridor.advice) == ["Walk past the pole"]
    corridor.walk(**walk)
    assert list(corridor.advice) == [title]
    assert words in corridor.advice[title]


def test_a_reflection_is_told_from_too_much_light(corridor):
    frame = picture()
    frame.pixels[264:274, 164:172] = 255
    for focus in THROUGH_FOCUS:
        corridor.show(frame, right_eye(focus))
    corridor.wait(0.6)
    assert list(corridor.advice) == ["Glare on the iris"]


def test_advice_follows_a_correction_but_not_one_odd_walker(corridor):
    for y, expected in (
        (60, True),
        (60, True),
        (60, True),
        (256, True),
        (256, False),
        (256, False),
        (60, False),
    ):
        corridor.walk(y=y)
        assert ("Aim higher" in corridor.advice) == expected
    assert len(corridor.state.as_json()["visits"]) == 6


def test_someone_who_stands_still_gets_advice_and_a_meter_that_lets_go(corridor):
    frame = picture(y=60)
    corridor.show(frame, right_eye(70, y=60))
    for seconds, peak in ((4, 70), (2, 40)):
        for _ in range(47 * seconds):
            corridor.show(frame, right_eye(40, y=60))
        shown = corridor.state.as_json()
        assert (shown["focus"], shown["eye"]["focus"]) == ({"now": 40, "peak": peak, "limit": 32}, 40)
    assert list(corridor.advice) == ["Aim higher"]


def test_the_sharpest_eye_is_held_after_its_owner_has_gone_and_until_a_reset(corridor):
    corridor.walk((*THROUGH_FOCUS, *[8] * 60))
    shown = corridor.state.as_json()
    assert (shown["eye"]["focus"], shown["eye"]["level"], shown["eye"]["clipped"]) == (60, 110, 0)
    assert [visit["verdict"] for visit in shown["visits"]] == ["Sharp frames: 3 right"]
    for peak in (54, 45):
        corridor.walk((8, 20, peak, peak, 20, 8))
    assert corridor.state.as_json()["eye"]["focus"] == 60
    corridor.state.reset()
    assert "data:image" not in json.dumps(corridor.state.as_json())


def test_the_peak_lasts_five_seconds_though_nobody_follows(corridor):
    corridor.walk()
    corridor.wait(4)
    assert corridor.state.as_json()["focus"]["peak"] == 60
    corridor.wait(1)
    assert corridor.state.as_json()["focus"]["peak"] is None


def lit(left_px, level):
    pixels = np.full((256, 256), 10, np.uint8)
    pixels[:, left_px : left_px + 150] = level
    return StoredFrame.of(pixels)


def test_a_figure_that_moves_is_a_person_and_a_lamp_is_not(corridor):
    for level in [*range(10, 130, 10), *[130] * 20, *range(130, 0, -10)]:
        corridor.show(lit(0, level))
    assert list(corridor.advice) == ["Walk past the pole"]
    for left_px in range(0, 100, 5):
        corridor.show(lit(left_px, 130))
    corridor.wait(0.1)
    assert list(corridor.advice) == ["No eyes found"]


@pytest.mark.parametrize(
    ("detectd", "title"),
    [
        ({"running": True}, "No frames"),
        ({"running": False}, "detectd has stopped"),
        ({"running": True, "engine_wait_s": 2.5}, "A DPU has hung"),
        ({"running": False, "levels": {"last_hang_s": 102}}, "A DPU has hung"),
    ],
)
def test_silence_is_blamed_on_its_cause_and_a_reset_does_not_hide_it(corridor, tmp_path, detectd, title):
    corridor.now_s += 3
    status = {"boot": clock.boot_id(), "written_s": corridor.now_s, "levels": {}} | detectd
    (tmp_path / "detectd.json").write_text(json.dumps(status))
    assert list(corridor.advice) == [title]
    corridor.state.reset()
    assert (list(corridor.advice), corridor.state.as_json()["live"]) == ([title], False)


def test_only_the_token_in_its_header_opens_anything_of_a_person(corridor):
    corridor.walk()
    token = server.new_token()
    client = server.application(corridor.state, token).test_client()
    page = client.get("/")
    assert page.status_code == 200
    assert token not in page.text
    assert "image/jpeg" not in page.text
    for headers in (
        {},
        {"Authorization": "Bearer "},
        {"Authorization": "Bearer é"},
        {"Cookie": f"token={token}"},
    ):
        assert client.get(f"/state?token={token}", headers=headers).status_code == 403
        assert client.post("/reset", headers=headers).status_code == 403
    asked = client.options("/state", headers={"Origin": "http://other.example"})
    assert "Access-Control-Allow-Origin" not in asked.headers
    answer = client.get("/state", headers={"Authorization": f"Bearer {token}"})
    assert answer.json["eye"]["image"].startswith("data:image/jpeg")
    assert answer.headers["Cache-Control"] == "no-store"
    assert server.new_token() != token


def test_the_command_serves_where_its_link_says_and_ends_quietly():
    with tempfile.TemporaryDirectory() as folder:
        status = {"boot": clock.boot_id(), "written_s": clock.now_s() + 600, "running": True, "levels": {}}
        Path(folder, "detectd.json").write_text(json.dumps(status))
        with monitor(f"--set=pole.run_folder={folder}", command=POLE, stderr=subprocess.PIPE) as served:
            assert served.link.startswith("http://127.0.0.1:")
            assert served.state()["health"][0] == {"name": "detectd", "value": "running", "tone": ""}
            with pytest.raises(UsageError, match="in use"):
                server.listen("127.0.0.1", urlsplit(served.link).port)
            served.process.terminate()
            assert (served.process.communicate()[1], served.process.returncode) == ("", 0)


@pytest.mark.parametrize("address", ["8047", ":8047", "127.0.0.1:65536", "http://127.0.0.1", ""])
def test_an_unclear_address_is_refused(address):
    command = [*POLE, "monitor", f"--listen={address}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, "expected HOST" in result.stderr) == (2, True)


def test_a_watcher_that_stops_reading_loses_frames_and_holds_nobody_up():
    frame, shown = picture(), 1500
    with (
        tempfile.TemporaryDirectory() as folder,  # short enough for a socket's path
        closing(Tap(Path(folder), DEFAULT.stages)) as tap,
        closing(TapListener(Path(folder))) as listener,
    ):
        while not listener.receive(0.05):
            tap.show("live", frame, [])
        for index in range(shown):
            tap.show("live", replace(frame, index=index), [right_eye(50)])
        assert 0 < sum(1 for _ in iter(lambda: listener.receive(0.3), None)) < shown / 3


@pytest.mark.parametrize(
    ("kept", "has_eye"), [(Window(136, 230, 200, 282), True), (Window(0, 0, 9, 9), False)]
)
def test_a_compact_recording_with_few_pixels_can_be_watched(corridor, kept, has_eye):
    whole = picture()
    corridor.show(
        compact.CompactFrame(0, 0, whole.shape, whole.thumbnail, [(kept, whole.crop(kept))]), right_eye(50)
    )
    assert bool(corridor.state.as_json()["eye"]) == has_eye


def test_listening_everywhere_gives_links_that_can_be_typed():
    with server.listen("0.0.0.0", 0) as listener:
        links = server.links(listener, "token")
        assert f"http://127.0.0.1:{listener.getsockname()[1]}/#token" in links
        assert not any("0.0.0.0" in link for link in links)
        assert not server.on_loopback(listener)

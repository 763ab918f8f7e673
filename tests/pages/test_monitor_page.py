import re
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from support.command import irispole
from support.monitor import monitor
from support.rig import Rig, wait_for


@pytest.fixture(scope="module")
def recording(walk):
    path = walk.path.with_name(walk.path.name + ".irisrec")
    irispole("record", walk.path, "--out", path)
    return path


def test_a_replay_is_shown_live_until_the_monitor_ends(page, recording, fits_a_phone):
    with monitor(recording) as served:
        page.goto(served.link)
        expect(page.locator("#link")).to_have_text(f"Replay of {recording.name}")
        expect(page.locator("#planted")).to_have_count(0)
        assert page.url == served.address
        expect(page.locator("#visits li.good").first).to_contain_text(re.compile(r"\d right, \d left"))
        page.locator("#camera rect:not(.aim)").first.wait_for(state="attached")
        expect(page.locator("#camera image")).not_to_have_attribute(
            "href", page.locator("#camera image").get_attribute("href")
        )
        expect(page.locator("#focus")).to_contain_text(re.compile(r"peak [4-9]\d"))
        expect(page.locator("#level")).to_contain_text(re.compile(r"\d+ of 255"))
        expect(page.locator("#health")).to_contain_text(re.compile(r"detectdrunning.*Patterns[1-9]"))
        assert fits_a_phone()
        expect(page.locator("#eye img")).to_have_css("object-fit", "none")  # never scaled
        assert (
            page.locator("#eye img").evaluate("i => i.decode().catch(() => 0).then(() => i.naturalWidth)")
            > 150
        )
        advice, button = (page.locator(name).bounding_box() for name in ("#advice", "#reset"))
        assert (button["y"], button["height"] >= 44) == (advice["y"], True)
        for width, height in ((740, 360), (932, 430)):  # phones on their sides
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("scrollTo(0, 0)")
            for name in ("#camera svg", "#focus"):
                expect(page.locator(name)).to_be_in_viewport(ratio=0.99)
        with page.expect_response("**/reset") as reset:
            page.get_by_text("Start again").click()
        assert reset.value.status == 204
        page.locator("#health").scroll_into_view_if_needed()
        daemons = psutil.Process(served.process.pid).children()
    assert (served.process.returncode, len(daemons)) == (0, 2)
    assert not any(daemon.is_running() for daemon in daemons)
    expect(page.locator("#link")).to_have_text("Connection lost")
    expect(page.locator("#lost")).to_be_in_viewport(ratio=0.99)
    with monitor(recording, f"--listen=127.0.0.1:{urlsplit(served.link).port}"):
        expect(page.locator("#refusal")).to_contain_text("The monitor was started again")
        expect(page.locator("#lost")).to_be_hidden()


def test_nothing_is_shown_until_the_token_is_typed(page, recording):
    with monitor(recording, "--set=filter.least_focus=500") as served:
        page.goto(served.address)
        expect(page.locator("#link")).to_have_text("Token needed")
        page.get_by_label("Enter the token").fill("guess")
        page.keyboard.press("Enter")
        expect(page.locator("#link")).to_have_text("Wrong token")
        expect(page.locator("#view")).to_be_hidden()
        expect(page.get_by_label("Enter the token")).to_have_value("guess")
        page.get_by_label("Enter the token").fill(f" {served.token.upper().replace('-', '')} ")
        page.keyboard.press("Enter")
        expect(page.locator("#advice")).to_contain_text("Never in focus")


def test_it_follows_a_running_pole_through_a_camera_fault_and_a_hang(page, recording):
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        assert "not running" in irispole("monitor", "--listen=127.0.0.1:0", *rig.config, status=2).stderr
        rig.start_pole(recording)
        wait_for(lambda: rig.status["running"]["detectd"])
        with monitor(*rig.config) as served:
            page.goto(served.link)
            expect(page.locator("#eye img")).to_be_visible()
            expect(page.locator("#health")).to_contain_text("Matchernot connected")
            (rig.folder / "dark").touch()
            expect(page.locator("#advice")).to_contain_text("No frames")
            (rig.folder / "dark").unlink()
            expect(page.locator("#link")).to_have_text("Live")
            (rig.folder / "hang-detector").touch()
            expect(page.locator("#advice")).to_contain_text("A DPU has hung")


def test_a_replay_delivers_nothing_even_where_a_matcher_is_set(recording):
    with (
        tempfile.TemporaryDirectory() as folder,
        Rig(Path(folder)) as rig,
        monitor(recording, *rig.config) as served,
    ):
        wait_for(lambda: any(x["name"] == "Patterns" and x["value"] != "0" for x in served.state()["health"]))
        assert (rig.cable.seen, rig.run.exists(), list(rig.data.glob("spool*"))) == (b"", False, [])

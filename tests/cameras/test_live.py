"""`irispole live`, from a camera's packets to what the operator's commands show."""

import shutil
import signal
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from irispole.core.files import private_folder
from irispole.door import panel_key
from irispole.operate.status import gather
from irispole.protocol import keys
from irispole_site.keyring import POLES
from support.command import COMMAND, irispole
from support.door import ADA_CARD, ADA_READ
from support.panel import Cable, Panel
from support.waiting import wait_for

EXAMPLE = Path(__file__).parents[2] / "docs/examples/camera.yaml"
FRAME_PX = 2048
PATIENCE_S = 120


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walker")
    irispole("synth", "--out", folder, "--speed=2", "--no-mishaps", f"--frame-px={FRAME_PX}", "--seed=77")
    yield sorted(folder.glob("*.p[gn][mg]"))
    shutil.rmtree(folder)


@pytest.fixture
def config(tmp_path):
    """The documented one, for the fake camera."""
    settings = yaml.safe_load(EXAMPLE.read_text())
    settings["sensor"] |= {"device": "127.0.0.1", "frame_rate_fps": 10, "features": {}}
    settings["sensor"] |= {"width_px": FRAME_PX, "height_px": FRAME_PX}
    (path := tmp_path / "camera.yaml").write_text(yaml.safe_dump(settings))
    return path


def test_it_waits_for_the_camera_finds_eyes_and_outlives_an_unplugging(network, walker, config, tmp_path):
    def count(group, name):
        assert live.poll() is None, log.read_text()
        return gather(tmp_path / "run")["counts"].get(group, {}).get(name, 0)

    with (log := tmp_path / "log").open("w") as errors:
        live = network.start(*COMMAND, "live", "--config", config, raw_sockets=True, stderr=errors)
    wait_for(lambda: count("service", "camera_faults"), PATIENCE_S)
    assert "the camera 127.0.0.1: Can't connect" in log.read_text()

    camera = network.plug_in(frames=walker)
    wait_for(lambda: count("eyes", "ok") >= 2, PATIENCE_S)
    irispole("record", "--config", config, "--out", tmp_path / "walk.irisrec", "--seconds", 0.5)

    faults = count("service", "camera_faults")
    camera.kill()
    wait_for(
        lambda: count("service", "camera_faults") > faults and "no frame from" in log.read_text(), PATIENCE_S
    )
    patterns = count("eyes", "ok")
    network.plug_in(frames=walker)
    wait_for(lambda: count("eyes", "ok") >= patterns + 2, PATIENCE_S)

    live.send_signal(signal.SIGTERM)
    assert live.wait(PATIENCE_S) == 0
    assert not any(gather(tmp_path / "run")["running"].values())
    assert "Traceback" not in log.read_text()


def test_the_door_opens_for_an_enrolled_walker(network, walker, config, tmp_path):
    site, pole_keys, matcher = tmp_path / "site", tmp_path / "data/keys", "tcp://127.0.0.1:7447"
    irispole("enrol", site, "ada", walker[0].parent, "--card", ADA_CARD)
    shutil.copy(keys.generate(pole_keys, "pole"), private_folder(site / POLES) / "gate.key")
    shutil.copy(site / "matcher.key", pole_keys)
    irispole("grant", site, "gate")
    panel_key.write(pole_keys, key := panel_key.generate())

    with closing(Cable()) as cable, closing(Panel(cable, key)) as panel:
        settings = f"delivery.matcher={matcher}", f"door.port={cable.port}", "door.most_age_s=60"
        network.plug_in(frames=walker)
        network.start(*COMMAND, "receive", site, f"--listen={matcher}")
        network.start(
            *COMMAND, "live", "--config", config, *(f"--set={s}" for s in settings), raw_sockets=True
        )
        assert wait_for(lambda: panel.reads, PATIENCE_S)[0] == ADA_READ


def test_a_daemon_that_fails_ends_the_others(config, tmp_path):
    camera = "--set=sensor.camera=v4l2", "--set=sensor.device=/dev/null"
    assert "/dev/null is not a V4L2 camera" in irispole("live", "--config", config, *camera, status=1).stderr
    assert not any(gather(tmp_path / "run")["running"].values())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "a PC has no grabber: set sensor.camera"),
        (["sensor.camera=GigE"], "sensor.camera must be one of genicam, grabber, v4l2, not 'GigE'"),
        (["sensor.camera=v4l2"], "device must name the v4l2 camera"),
        (["sensor.device=/dev/video0"], "need camera to be genicam or v4l2"),
        (
            ["sensor.camera=v4l2", "sensor.device=/dev/null", "pole.run_folder=/dev/null/run"],
            "set pole.run_folder",
        ),
    ],
)
def test_mistakes_are_named_before_anything_starts(settings, message):
    assert message in irispole("live", *(f"--set={setting}" for setting in settings), status=2).stderr

"""`status`, `doctor` and the watchdog say only what is so."""

import contextlib
import socket
import subprocess

from prometheus_client.parser import text_string_to_metric_families

from irispole.operate.status import temperature_c
from support.command import irispole
from support.rig import POLE
from support.waiting import wait_for


def scraped(rig):
    printed = irispole("status", "--format=prometheus", *rig.config).stdout
    families = list(text_string_to_metric_families(printed))
    assert all(family.documentation for family in families)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_status_fails_until_both_daemons_run_and_prometheus_sees_it(rig, walk):
    assert "not running: detectd, segmentd" in irispole("status", *rig.config, status=1).stderr
    assert scraped(rig)["irispole_up", "detectd"] == 0
    rig.start_pole(walk)
    wait_for(lambda: all(rig.status["running"].values()) and rig.status["counts"]["frames"].get("processed"))
    irispole("status", "--format=json", *rig.config)
    metrics = scraped(rig)
    assert metrics["irispole_up", "detectd"] == 1
    assert metrics["irispole_frames_total", "processed"] > 0
    assert metrics["irispole_stage_mean_seconds", "detect"] > 0


def test_no_frame_is_lost_while_detectd_is_stopped_or_its_camera_is_dark(rig, walk):
    def started(times):
        return rig.status["running"]["detectd"] and rig.status["counts"]["service"]["starts"] == times

    (rig.folder / "walk.irisrec").symlink_to(walk)
    detectd = rig.start("detectd")
    wait_for(lambda: rig.status["levels"]["fps"])
    detectd.process.terminate()
    wait_for(lambda: started(2))
    (rig.folder / "dark").touch()
    wait_for(
        lambda: rig.status["levels"]["fps"] == 0 and rig.status["counts"]["service"].get("camera_faults")
    )
    detectd.kill()
    wait_for(lambda: started(3))
    assert "while_restarting" not in rig.status["counts"]["frames"]


def test_the_watchdog_is_fed_for_as_long_as_the_sensor_may_be_silent(rig, walk):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(rig.folder / "notify"))
        systemd.settimeout(60)
        (rig.folder / "walk.irisrec").symlink_to(walk)
        (rig.folder / "silent").touch()
        detectd = rig.start("detectd", "--set=sensor.timeout_s=60", NOTIFY_SOCKET=str(rig.folder / "notify"))
        with contextlib.closing(detectd):
            assert [systemd.recv(99) for _ in range(5)] == [b"READY=1", *[b"WATCHDOG=1"] * 4]
            assert rig.status["counts"]["frames"] == {}
            (rig.folder / "silent").unlink()


def test_doctor_vouches_neither_for_an_unknown_temperature_nor_for_unchecked_lenses(rig):
    command = [*POLE, "doctor", "--local", *rig.config, "--set=models.lens=none"]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    assert "WARN  lens model: " in printed
    assert ("WARN  temperature: it is unknown" in printed) == (temperature_c() is None)

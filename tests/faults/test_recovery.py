"""Each fault must end in fresh deliveries, with all that was spooled stored once and the rest counted."""

import os
import random
import socket

import pytest

from support.rig import KILLS, let_pass
from support.waiting import wait_for

MOST_EYES_BETWEEN_STATUS_FILES = 24


class Program:
    """The site's program. It takes each file away, so that a second copy cannot hide under the same name."""

    def __init__(self, rig):
        self._rig, self.taken = rig, []  # each eye's id and folder, and which run of the receiver wrote it

    def ids(self, folder=None):
        for path in self._rig.received():
            self.taken.append((path.stem[-32:], path.parent.name, self._rig.units["receive"].process.pid))
            path.unlink()
        return {id_ for id_, found_in, _ in self.taken if folder in (None, found_in)}


@pytest.fixture
def rig(rig):
    rig.program = Program(rig)
    return rig


@pytest.fixture
def running(rig, walk):
    return start(rig, walk)


def start(rig, walk):
    rig.start("receive")
    rig.start_pole(walk)
    wait_for(lambda: rig.program.ids("accepted"))
    return rig


def recovers(rig):
    """Someone who walks by from now on is accepted."""
    earlier = set(rig.spooled()) | rig.program.ids()
    wait_for(lambda: rig.program.ids("accepted") - earlier)


def go_dark(rig):
    """Stops the sensor, and waits until every eye that was sent has been counted."""

    def uncounted():
        counts = rig.status["counts"]
        return counts["candidates"]["sent"] - sum(counts["eyes"].values())

    (rig.folder / "dark").touch()
    wait_for(lambda: rig.status["levels"]["fps"] == 0 and uncounted() <= 0)
    return -uncounted()


def settle(rig, detectd_kills=0):
    """Checks the books, and returns how many spooled deliveries never arrived."""
    # A detectd that is killed forgets what it sent since its last status file.
    assert go_dark(rig) <= detectd_kills * MOST_EYES_BETWEEN_STATUS_FILES
    wait_for(lambda: rig.status["levels"]["spool_depth"] == 0)
    lost = sum(rig.status["counts"]["deliveries_lost"].values())
    wait_for(lambda: len(set(rig.spooled()) - rig.program.ids()) <= lost)
    rig.units["receive"].close()
    stored = rig.program.ids()
    # Only a crash of the receiver, between a handover and its note of it, may repeat one.
    assert len({(id_, run) for id_, _, run in rig.program.taken}) == len(rig.program.taken)
    assert len(rig.program.taken) - len(stored) <= 2 * rig.units["receive"].statuses.count(-9)
    return len(set(rig.spooled()) - stored)


@pytest.mark.parametrize("name", ["detectd", "segmentd", "receive"])
def test_kills_at_random_moments(running, name):
    rng = random.Random(name)
    for _ in range(KILLS):
        let_pass(rng.uniform(0, 0.7))
        running.program.ids()
        running.units[name].kill()
        wait_for(lambda: running.program.ids() and running.units[name].process.poll() is None)
        recovers(running)
    assert settle(running, detectd_kills=KILLS * (name == "detectd")) == 0
    counts = running.status["counts"]
    assert counts["service"]["starts"] == 2 + KILLS * (name != "receive")
    assert (counts["frames"].get("while_restarting", 0) > KILLS) == (name == "detectd")


def test_a_cut_link_loses_nothing_and_its_backlog_opens_no_door(running):
    running.cable.cut = True
    wait_for(lambda: running.status["levels"]["matcher_connected"] == 0)
    earlier = set(running.spooled())
    old = wait_for(lambda: set(running.spooled()) - earlier)
    let_pass(3)
    running.cable.cut = False
    recovers(running)
    assert settle(running) == 0
    assert old <= running.program.ids("stale")
    assert len(running.cable.seen) > 10**5
    for plain in (b"\x89PNG\r\n\x1a\n", b"after_clock_s", running.spooled()[0].encode()):
        assert plain not in running.cable.seen


@pytest.mark.parametrize("whose", ["pole", "site"])
def test_a_full_disk(rig, walk, whose):
    def stays_full_until(level, least):
        wait_for(lambda: disk.fill() or (rig.status["levels"][level] or 0) > least)

    disk = rig.small_disk(rig.data if whose == "pole" else rig.site)
    start(rig, walk)
    if whose == "pole":
        disk.fill()
        wait_for(lambda: "disk is full" in rig.units["segmentd"].log.read_text())
        recovers(rig)  # straight from memory
        rig.cable.cut = True
        stays_full_until("spool_unstored", 3)
    else:
        stays_full_until("spool_depth", 6)
    disk.free()
    rig.cable.cut = False
    recovers(rig)
    assert settle(rig) == 0
    assert len(rig.program.taken) == sum(rig.status["counts"]["deliveries"].values())


@pytest.mark.parametrize(("share", "length"), [(0, 4096), (0.5, 8192)], ids=["header", "middle"])
def test_a_damaged_spool(running, share, length):
    running.cable.cut = True
    wait_for(lambda: running.status["levels"]["spool_depth"] >= 8)
    running.units["segmentd"].close()
    with (running.data / "spool.sqlite").open("r+b") as file:
        file.seek(int(share * file.seek(0, os.SEEK_END)) // 4096 * 4096)
        file.write(random.Random(0).randbytes(length))
    running.cable.cut = False
    running.start("segmentd")
    recovers(running)
    missing = settle(running)
    assert missing >= 1 if share == 0 else missing <= 2  # those already on the wire still arrive
    assert "damaged" in running.units["segmentd"].log.read_text()


def test_a_full_spool_drops_the_oldest_and_says_so(rig, walk):
    rig.start_pole(walk, "--set=delivery.spool_mb=0.2")
    wait_for(lambda: rig.status["counts"]["deliveries_lost"].get("spool_full", 0) >= 4)
    go_dark(rig)
    rig.start("receive")
    missing = settle(rig)
    assert rig.program.ids() == set(rig.spooled()[missing:]) != set()
    assert "dropping deliveries, oldest first: spool_full" in rig.units["segmentd"].log.read_text()


@pytest.mark.parametrize(("name", "task"), [("detectd", "detector"), ("segmentd", "segmenter")])
def test_a_hung_engine_restarts_its_daemon_and_a_second_hang_asks_for_a_reboot(running, name, task):
    unit, switch = running.units[name], running.folder / f"hang-{task}"
    for statuses in ([70], [70, 71]):
        switch.touch()
        wait_for(lambda wanted=statuses: unit.statuses == wanted)
        switch.unlink()
        recovers(running)
    assert settle(running) == 0


def test_a_stopped_sensor(running):
    (running.folder / "dark").touch()
    wait_for(lambda: running.status["levels"]["fps"] == 0)
    (running.folder / "dark").unlink()
    recovers(running)
    assert settle(running) == 0
    assert running.units["detectd"].log.read_text().count("no frame for") == 1


def test_systemd_hears_of_readiness_and_then_only_of_progress(rig, walk):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(rig.folder / "notify"))
        (rig.folder / "walk.irisrec").symlink_to(walk)
        rig.start("detectd", NOTIFY_SOCKET=str(rig.folder / "notify"))
        systemd.settimeout(30)
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        (rig.folder / "hang-detector").touch()
        systemd.settimeout(1.5)
        with pytest.raises(TimeoutError):
            [systemd.recv(99) for _ in range(8)]
        rig.units["detectd"].kill()

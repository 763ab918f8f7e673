"""From recordings, through the real daemons and the site, to libosdp's control panel on a pty."""

import contextlib
import random
import signal
import subprocess
import threading
from bisect import bisect
from types import SimpleNamespace

import pytest

from irispole.core import clock
from irispole.door import panel_key
from irispole_sim.commands.common import open_pc
from irispole_site.desk import Desk
from irispole_site.handover import Policy
from irispole_site.log import GALLERY_DOWNLOAD
from irispole_site.receiver import Receiver
from irispole_site.site import Site
from support.command import COMMAND, irispole
from support.door import ADA_READ, Door
from support.panel import Panel
from support.rig import KILLS, POLE, let_pass, record_walk
from support.waiting import wait_for

ADMITTED = ("match", "ada", None)


@pytest.fixture(scope="module")
def walkers(walk, tmp_path_factory):
    others = {"stranger": "--seed=78", "fake": "--lenses=textured"}
    made = {name: record_walk(tmp_path_factory.mktemp(name), 2048, option) for name, option in others.items()}
    return SimpleNamespace(ada=walk, **made)


def working_door(rig, walk, **settings):
    door = Door(rig, most_age_s=60, repeat_s=0, **settings)
    door.enrol_ada(walk)
    irispole("grant", rig.site, "gate")
    return door


def start(door, walk):
    door.start(walk)
    panel = door.connect_panel()
    door.wait_until_ready()
    return panel


def restart_doord(door, *options):
    door.rig.units["doord"].close()
    door.rig.start("doord", *options)
    door.wait_until_ready()


def failed_checks(rig):
    lines = subprocess.run([*POLE, "doctor", *rig.config], capture_output=True, text=True).stdout.splitlines()
    return {line.split()[1].rstrip(":") for line in lines if line.startswith("FAIL")} - {"frames"}


def test_an_enrolled_walker_gives_one_read_with_their_card_and_nobody_else_gives_any(rig, walkers):
    door = Door(rig, most_age_s=60, repeat_s=600)
    door.enrol_ada(walkers.ada)
    door.start(walkers.ada)
    assert door.outcome_of(walkers.ada) == ("refused", None, "no_gallery")
    assert failed_checks(rig) == {"gallery", "panel"}

    irispole("grant", rig.site, "gate")
    wait_for(lambda: door.level("gallery_usable"))
    assert door.outcome_of(walkers.ada) == ("match", "ada", "no_panel")
    walked_s = clock.now_s()
    with contextlib.closing(Panel(door.cable, panel_key.generate())) as wrong_panel:
        assert door.outcome_of(walkers.ada) == ("match", "ada", "no_panel")
    assert door.outcome_of(walkers.stranger) == ("unknown", None, None)
    let_pass(max(walked_s + 10 - clock.now_s(), 0))
    panel = door.connect_panel()
    door.wait_until_ready()
    assert failed_checks(rig) == set()
    assert wrong_panel.reads == panel.reads == []

    assert door.outcome_of(walkers.stranger) == ("unknown", None, None)
    assert door.outcome_of(walkers.fake) == ("refused", None, "textured")
    assert door.outcome_of(walkers.ada) == ADMITTED
    assert door.outcome_of(walkers.ada) == ("match", "ada", "repeat")

    irispole("people", "remove", rig.site, "ada")
    wait_for(lambda: door.level("gallery_people") == 0)
    assert door.outcome_of(walkers.ada) == ("unknown", None, None)
    irispole("revoke", rig.site, "gate")
    wait_for(lambda: door.level("gallery_denied") and not door.level("gallery_usable"))

    assert panel.reads == [ADA_READ]
    assert [(event.pole, event.reason) for event in door.logged(GALLERY_DOWNLOAD)] == [("gate", "1 person")]
    assert rig.received() == []  # a deciding pole sends no iris


def test_no_read_comes_of_a_stale_passage_an_unchecked_eye_or_a_replay(rig, walk):
    door = working_door(rig, walk)
    panel = start(door, walk)
    irispole("replay", walk, "--site", rig.site, "--out", rig.folder / "out", "--deliver", *rig.config)
    assert [(event.person, event.reason) for event in door.logged()] == [("ada", "replayed")]

    restart_doord(door, "--set=door.most_age_s=0.5")
    rig.units["doord"].process.send_signal(signal.SIGSTOP)
    door.walk(walk)
    let_pass(0.5)
    rig.units["doord"].process.send_signal(signal.SIGCONT)
    assert wait_for(lambda: door.logged()[1:])[0].reason == "stale"

    rig.units["segmentd"].close()
    rig.start("segmentd", "--lens-model=none")
    door.wait_until_ready()
    assert door.outcome_of(walk) == ("match", "ada", "unchecked")
    assert panel.reads == []


def test_it_decides_without_the_site_for_a_stated_time_and_its_events_wait(rig, walk):
    door = working_door(rig, walk)
    panel = start(door, walk)
    rig.cable.cut = True
    wait_for(lambda: not door.level("matcher_connected"))
    door.walk(walk)
    wait_for(lambda: panel.reads and door.level("event_spool_depth") == 1)
    with contextlib.closing(Site(rig.site)) as site:
        (ada,) = site.people(open_pc().encoder()).changes(0).enrolled.values()
    on_the_pole = b"".join(path.read_bytes() for path in [*rig.data.rglob("*.*"), *rig.run.glob("*.json")])
    assert ada.samples[0].template.to_bytes()[2000:2064] not in on_the_pole

    rig.cable.cut = False
    restart_doord(door, "--set=door.gallery_hours=0.001")
    rig.cable.cut = True
    wait_for(lambda: door.level("gallery_usable") == 0)
    door.walk(walk)
    wait_for(lambda: rig.status["counts"]["decisions"].get("refused"))
    rig.cable.cut = False
    wait_for(lambda: len(door.logged()) == 2)
    assert [event.reason for event in door.logged()] == [None, "gallery_too_old"]
    assert panel.reads == [ADA_READ]


def check_books(door, panel):
    """Every spooled event is stored once, and the site was told of no read that the panel did not get."""
    rig = door.rig
    wait_for(lambda: door.level("event_spool_depth") == 0)
    logged = wait_for(lambda: set(rig.spooled()) <= {event.id for event in door.logged()} and door.logged())
    assert len({event.id for event in logged}) == len(logged)
    assert set(panel.reads) == {ADA_READ}
    assert sum(event.outcome == "match" and not event.reason for event in logged) <= len(panel.reads)


def test_kills_give_no_wrong_or_repeated_read_and_lose_no_spooled_event(rig, walkers):
    door, rng = working_door(rig, walkers.ada), random.Random(0)
    panel = start(door, walkers.ada)
    began_s, walked = [], []
    for number in range(KILLS):
        for name in ("detectd", "segmentd", "doord", "receive"):
            starts = rig.status["counts"]["service"]["starts"] + (name != "receive")
            began_s.append(clock.now_s())
            walked.append(walkers.stranger if number % 2 else walkers.ada)
            door.cue(walked[-1])
            let_pass(rng.uniform(0.1, 0.9))
            rig.units[name].kill()
            wait_for(lambda starts=starts: rig.status["counts"]["service"]["starts"] == starts)
            door.wait_until_gone()
            door.wait_until_ready()
    began_s.append(clock.now_s())
    walked.append(walkers.ada)
    door.walk(walkers.ada)

    def walks_with_a_read():
        """A read can come after the next walk has begun, so each is known by when its eyes were seen."""
        return [bisect(began_s, float(at_s)) - 1 for at_s in (rig.folder / "claimed").read_text().split()]

    wait_for(
        lambda: panel.read_s and panel.read_s[-1] > began_s[-1] and len(walked) - 1 in walks_with_a_read()
    )
    walks = walks_with_a_read()
    assert {walked[walk] for walk in walks} == {walkers.ada}
    assert len(panel.reads) <= len(walks) == len(set(walks))
    print(f"{len(panel.reads)} reads from {walked.count(walkers.ada)} walks")
    check_books(door, panel)


@pytest.mark.parametrize("whose", ["pole", "site"])
def test_a_full_disk_keeps_nobody_out_and_loses_no_event(rig, walk, whose):
    door = working_door(rig, walk)
    disk = rig.small_disk(rig.data if whose == "pole" else rig.site)
    panel = start(door, walk)
    rig.cable.cut = whose == "pole"
    for walks in (1, 2):
        disk.fill()
        door.walk(walk)
        wait_for(lambda walks=walks: len(panel.reads) == walks)
    wait_for(lambda: "disk is full" in rig.units["doord" if whose == "pole" else "receive"].log.read_text())
    disk.free()
    rig.cable.cut = False
    wait_for(
        lambda: rig.status["counts"]["decisions"] == {"match": 2} and door.level("event_spool_depth") == 0
    )
    events = subprocess.run([*rig.enter, *COMMAND, "log", rig.site, "--csv"], capture_output=True, text=True)
    assert (events.stdout.count('"decision"'), panel.reads) == (2, [ADA_READ] * 2)


def test_a_deciding_pole_sends_eyes_only_while_an_enrolment_waits_at_it_and_to_no_file(rig, walk):
    door, desk, stop = Door(rig), Desk(), threading.Event()
    with contextlib.closing(Site(rig.site)) as site:
        receiver = Receiver(site, rig.route.address, Policy(most_age_s=60), None, desk)
        serving = threading.Thread(target=receiver.run, args=[stop])
        serving.start()
        try:
            rig.start_pole(walk)
            wait_for(lambda: rig.status["counts"]["deliveries"] and door.level("matcher_connected"))
            assert rig.spooled() == []
            desk.ask({"gate": clock.now_s() + 600})
            pole, eye = desk.take(60)
        finally:
            stop.set()
            serving.join()
    assert (pole, eye.doubts, eye.frames[0].unfit) == ("gate", [], None)
    assert sorted(eye.frames[0].images) == ["iso_cropped", "pattern", "pattern_mask"]
    assert rig.received() == []

"""A door with 10,000 people: from the last sharp frame to the panel, and a change on its way to 100 poles."""

import os
import time
from contextlib import closing
from datetime import datetime, timezone

import numpy as np

from bench.delivery import spread_ms
from bench.inputs import own_mb
from irispole.core import clock
from irispole.core.values import PATTERN_SHAPE, Pattern
from irispole.matching.template import SHAPE, Template
from irispole.runtime.gallery_sync import GallerySync
from irispole_sim.commands.common import open_pc
from irispole_site import keyring
from irispole_site.log import ENROLMENT, Event
from irispole_site.people import Iris
from irispole_site.roster import Details
from irispole_site.site import Site
from support.door import ADA_READ, Door
from support.rig import Rig, record_walk
from support.waiting import wait_for

SCALE = float(os.environ.get("IRISPOLE_BENCH_SCALE", 1))
PEOPLE, WALKS, POLES, CHANGES = (max(round(SCALE * count), 3) for count in (10_000, 200, 100, 20))
BLANK = Pattern(np.zeros(PATTERN_SHAPE, np.uint8), np.zeros(PATTERN_SHAPE, np.uint8))


def _enrol(people, numbers):
    """With random templates, which cost as much to carry and to search as real ones."""
    for number in numbers:
        codes = np.random.default_rng(number).standard_normal((2, *SHAPE), np.float32)
        eyes = [
            [Iris(side, BLANK, Template.of(code))]
            for side, code in zip(("left", "right"), codes, strict=True)
        ]
        details = Details(f"S{number:05}", "", f"9:{number}")
        people.put(details, eyes, Event(ENROLMENT, person=details.person), people.revision())


def latency(inputs):
    """The real daemons, a pty and libosdp's panel. The site dates each event by its last sharp frame."""
    walk = record_walk(inputs.new(), frame_px=4096)
    with Rig(inputs.new()) as rig:
        door = Door(rig, repeat_s=0)
        door.enrol_ada(walk)
        with closing(Site(rig.site)) as site:
            _enrol(site.people(open_pc().encoder()), range(PEOPLE - 1))
        keyring.grant(rig.site, "gate")
        door.start(walk)
        panel = door.connect_panel()
        door.wait_until_ready()
        for _ in range(WALKS):
            door.walk(walk)
        wait_for(lambda: len(door.logged()) >= WALKS)
        booted_s = datetime.now(timezone.utc).timestamp() - clock.now_s()
        sharp_s = [
            event.time.timestamp() - booted_s for event in door.logged() if event.person and not event.reason
        ]
        assert panel.reads == [ADA_READ] * len(sharp_s)
        search = rig.status["stages"]["search"]
        return {
            f"Walks that gave their read, with {PEOPLE:,} people": f"{len(sharp_s)} of {WALKS}",
            "From the last sharp frame to the panel": spread_ms(np.subtract(panel.read_s, sharp_s)),
            "Of that, fusing and searching": "mean {mean_ms:.0f} ms, p99 {p99_ms:.0f}".format_map(search),
            "doord's memory": f"{own_mb(rig.units['doord'].process.pid):.0f} MB",
        }


class _Names:
    """A pole's copy without its templates, so that a hundred fit in one process."""

    def __init__(self):
        self.changed_s, self.encoder, self.confirmed = {}, None, False

    def put(self, entry):
        self.changed_s[entry.person] = clock.now_s()

    def remove(self, person):
        self.changed_s[person] = clock.now_s()

    def confirm(self, encoder, _at_s):
        self.encoder, self.confirmed = encoder, True

    def distrust(self):
        self.confirmed = False


class _HeadStart(GallerySync):
    """It begins with what another pole has downloaded."""

    def __init__(self, route, copy, other):
        self._other = other
        super().__init__(route, copy)

    def _run(self):
        self._people = dict(self._other._people)
        super()._run()


def changes(inputs):
    """The poles' real clients, all in this process, which shares the machine with the receiver."""
    with Rig(inputs.new()) as rig, closing(Site(rig.site)) as site:
        people = site.people(open_pc().encoder())
        _enrol(people, range(PEOPLE))
        routes = [rig.enrol(f"pole{number}", rig.folder / str(number)) for number in range(POLES)]
        for number in range(POLES):
            keyring.grant(rig.site, f"pole{number}")
        receiver, copies = rig.start("receive"), [_Names() for _ in routes]
        first = rig.enter_context(closing(GallerySync(routes[0], copies[0])))
        wait_for(lambda: copies[0].confirmed, 600)
        download_s = np.ptp(list(copies[0].changed_s.values()))
        for route, copy in zip(routes[1:], copies[1:], strict=True):
            rig.enter_context(closing(_HeadStart(route, copy, first)))
        wait_for(lambda: all(copy.confirmed for copy in copies))

        def until_the_last_pole_s(person):
            start_s = clock.now_s()
            wait_for(lambda: all(person in copy.changed_s for copy in copies))
            return max(copy.changed_s.pop(person) for copy in copies) - start_s

        added_s, removed_s = [], []
        for number in range(PEOPLE, PEOPLE + CHANGES):
            time.sleep(np.random.default_rng(number).uniform(0, 0.5))
            _enrol(people, [number])
            added_s.append(until_the_last_pole_s(f"S{number:05}"))
            site.roster.remove([f"S{number:05}"], "bench")
            removed_s.append(until_the_last_pole_s(f"S{number:05}"))
        return {
            f"A pole's first download of {PEOPLE:,} people": f"{download_s:.1f} s",
            f"An enrolment reaches the last of {POLES} poles": spread_ms(added_s),
            "A removal does": spread_ms(removed_s),
            "The receiver's memory": f"{own_mb(receiver.process.pid):.0f} MB",
        }

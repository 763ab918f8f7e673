"""A rig whose pole decides, with a site that knows its walker and a panel at its port."""

import contextlib
import json
import shutil

from irispole.door import panel_key
from irispole_site.log import DECISION, Filter
from irispole_site.site import Site
from support.command import irispole
from support.panel import Cable, Panel
from support.waiting import wait_for

ADA_CARD, ADA_READ = "42:12345", (26, bytes.fromhex("95181cc0"))


class Door:
    """The camera shows nobody, except when `walk` plays a recording once."""

    def __init__(self, rig, **door_settings):
        self.rig, self.cable = rig, rig.enter_context(contextlib.closing(Cable()))
        path = rig.folder / "pole.yaml"
        settings = json.loads(path.read_text()) | {"door": {"port": self.cable.port, **door_settings}}
        path.write_text(json.dumps(settings))
        self.key = bytes.fromhex(irispole("panel-key", *rig.config).stdout.split()[-1])
        assert self.key == panel_key.read(rig.data / "keys")

    def enrol_ada(self, recording):
        irispole("enrol", self.rig.site, "ada", recording, "--card", ADA_CARD)

    def start(self, recording, *arguments):
        self.rig.start("receive", *arguments)
        self.rig.start("doord")
        self.rig.start_pole(recording, STAND_IN_CUED="1")
        wait_for(lambda: all(self.rig.status["running"].values()) and self.level("matcher_connected"))

    def connect_panel(self, key=None):
        return self.rig.enter_context(contextlib.closing(Panel(self.cable, key or self.key)))

    def level(self, name):
        return self.rig.status["levels"].get(name)

    def wait_until_ready(self):
        names = "matcher_connected", "gallery_usable", "panel_connected"
        wait_for(lambda: all(self.rig.status["running"].values()) and all(map(self.level, names)))

    def walk(self, recording):
        self.cue(recording)
        self.wait_until_gone()

    def wait_until_gone(self):
        wait_for(
            lambda: not any((self.rig.folder / f"{name}.irisrec").exists() for name in ("cue", "showing"))
        )

    def cue(self, recording):
        cue = self.rig.folder / "cue.irisrec"
        shutil.copy(recording, cue.with_suffix(".part"))
        cue.with_suffix(".part").rename(cue)

    def logged(self, kind=DECISION):
        """Oldest first."""
        with contextlib.closing(Site(self.rig.site)) as site:
            return [entry.event for entry in site.log.entries(Filter(kind=kind))][::-1]

    def outcome_of(self, recording):
        """What the site logs of a walk."""
        before = {event.id for event in self.logged()}
        self.walk(recording)
        (event,) = wait_for(lambda: [event for event in self.logged() if event.id not in before])
        return event.outcome, event.person, event.reason

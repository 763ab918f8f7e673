"""A program that decides at the site, from the eyes that poles deliver. It prints whom a door would admit.

irispole enrol SITE PERSON photos-of-eyes
python door.py SITE                 # or --port 8080, with irispole receive --post
"""

import argparse
import base64
import json
import logging
import time
from datetime import datetime, timezone
from pathlib import Path

import flask
import waitress

from irispole.core import clock
from irispole.matching.decision import MATCH, decide
from irispole.matching.gallery import Gallery, Sample
from irispole_sim.commands.common import open_pc
from irispole_site.people import pattern_from_png
from irispole_site.site import Site

REMEMBERED_PASSAGES = 1000


class Door:
    def __init__(self, site: Path) -> None:
        pc = open_pc()
        self._people = Site(site).people(pc.encoder())
        self._false_accept_rate = pc.config.recognition.false_accept_rate
        self._gallery, self._revision = Gallery(), 0
        self._passages: dict[str, list[Sample] | None] = {}  # the eyes so far, or None once admitted

    def see(self, eye: dict) -> None:
        """A person's eyes come one at a time, and together may admit someone whom one would not."""
        earlier = self._passages.get(eye["passage"], [])
        if earlier is None:
            return
        samples = earlier + self._samples(eye)
        self._follow_enrolments()
        found = decide(self._gallery, samples, self._false_accept_rate)
        # Checked last: if this program has fallen behind, the person has left.
        in_time = is_fresh(eye)
        admitted = found.decision == MATCH and in_time
        self._passages[eye["passage"]] = None if admitted else samples
        if len(self._passages) > REMEMBERED_PASSAGES:
            del self._passages[next(iter(self._passages))]
        if admitted:
            print(f"open {eye['pole']} for {found.person}", flush=True)
        else:
            print(found.decision if in_time else "too late", flush=True)

    def _samples(self, eye: dict) -> list[Sample]:
        """None from a pole that is set to deliver images alone."""
        patterns = (
            pattern_from_png(
                *(base64.b64decode(frame["images"].get(kind, "")) for kind in ("pattern", "pattern_mask"))
            )
            for frame in eye["frames"]
        )
        return [Sample(eye["side"], self._people.encoder.encode(pattern)) for pattern in patterns if pattern]

    def _follow_enrolments(self) -> None:
        """Before each decision, so that a leaver is never admitted."""
        changes = self._people.changes(self._revision)
        for person in changes.removed:
            self._gallery.remove(person)
        for person, enrolled in changes.enrolled.items():
            self._gallery.put(person, enrolled.samples)
        self._revision = changes.revision


def is_fresh(eye: dict) -> bool:
    """By the time since boot where the receiver gave it, since setting the clock does not move that."""
    if "boot" in eye:
        return eye["boot"] == clock.boot_id() and clock.now_s() < eye["expires_boot_s"]
    return datetime.now(timezone.utc) < datetime.fromisoformat(eye["expires"])


def watch(door: Door, folder: Path) -> None:
    while True:
        for path in folder.glob("*.json"):
            door.see(json.loads(path.read_bytes()))
            path.unlink()
        time.sleep(0.02)


def serve(door: Door, port: int) -> None:
    app = flask.Flask(__name__)
    app.post("/")(lambda: door.see(flask.request.get_json()) or "")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # with one thread, posts are meant to queue
    waitress.serve(app, host="127.0.0.1", port=port, threads=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path)
    parser.add_argument("--port", type=int, help="Take posts here, instead of files from SITE/accepted.")
    given = parser.parse_args()
    if given.port:
        serve(Door(given.site), given.port)
    else:
        watch(Door(given.site), given.site / "accepted")

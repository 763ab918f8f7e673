"""A site of 10,000 people: its gallery, its commands and its console; and enrolment from stills."""

import os
import statistics
import time
from contextlib import closing
from datetime import timedelta

import numpy as np
import psutil

from bench.inputs import timed
from irispole_site.log import DECISION, ENROLMENT, Event, now
from irispole_site.officers import Officers
from irispole_site.roster import Details
from irispole_site.site import Site
from support.browser import chromium
from support.people import capture, examiner, photo
from support.site import OFFICER, PASSWORD, receiving

SCALE = float(os.environ.get("IRISPOLE_BENCH_SCALE", 1))
PEOPLE, EVENTS, APPLICANTS = (round(SCALE * count) for count in (10_000, 1_000_000, 2000))
PAGES = {
    "who passed": "",
    "people": "people",
    "a search of people": "people?q=member+123",
    "a person": "person?id=S00042",
    "one person's decisions": "log?kind=decision&person=S00042",
}


def filled(folder):
    """Everyone has the same two drawn eyes, which cost as much to store and load as their own would."""
    site = Site.made_if_need_be(folder)
    people, eyes = site.people(examiner().encoder), [[capture("a", side).iris] for side in ("left", "right")]
    for number in range(PEOPLE):
        details = Details(f"S{number:05}", f"Staff member {number}", f"9:{number}")
        people.put(details, eyes, Event(ENROLMENT, person=details.person), revision=number)
    start, passers = now(), np.random.default_rng(0).integers(PEOPLE, size=EVENTS)
    site.log.add(
        Event(DECISION, f"{n}", start - timedelta(seconds=4 * n), f"pole{n % 100}", f"S{who:05}", "match")
        for n, who in enumerate(passers.tolist())
    )
    Officers(site.store).put(OFFICER, PASSWORD, "bench")
    return site


def large(inputs):
    with closing(filled(inputs.new() / "site")) as site:
        before_mb, start_s = psutil.Process().memory_info().rss / 1e6, time.perf_counter()
        gallery = site.people(examiner().encoder).gallery()
        rows = {
            f"Load the gallery of {len(gallery):,} people, s": f"{time.perf_counter() - start_s:.2f}",
            "Memory that it takes, MB": f"{psutil.Process().memory_info().rss / 1e6 - before_mb:.0f}",
        }
    folder, scratch = site.folder, inputs.new()
    commands = {
        "enrol one person": ["enrol", folder, "new", photo(scratch, "new"), photo(scratch, "new", "right")],
        "identify one image": ["identify", folder, photo(scratch, "new", look=1), "--out", inputs.new()],
        "people list": ["people", "list", folder],
        "people remove": ["people", "remove", folder, "new"],
        f"log --csv, {EVENTS:,} events": ["log", folder, "--csv"],
        "backup": ["backup", folder, "--out", scratch / "backup"],
        "restore": ["restore", scratch / "backup", inputs.new()],
    }
    rows |= {f"{name}, s": f"{timed(*command).seconds:.2f}" for name, command in commands.items()}
    return rows | _console(folder)


def _console(folder):
    with receiving(folder) as service, chromium() as browser:
        page = browser.new_page()
        page.goto(service.console)
        page.get_by_label("Name").fill(OFFICER)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button").click()

        def load_ms(path):
            assert page.goto(f"{service.console}/{path}").ok
            return page.evaluate("performance.getEntriesByType('navigation')[0].domComplete")

        return {
            f"Console: {name}, ms": f"{statistics.median(load_ms(path) for _ in range(5)):.0f}"
            for name, path in PAGES.items()
        }


def enrolment(inputs):
    """The checks for fakes are on. An exit status of 1 only says that some image was refused."""
    folder = inputs.new()
    rows = [f"{n},{photo(folder, n, side).name}\n" for n in range(APPLICANTS) for side in ("left", "right")]
    (folder / "staff.csv").write_text("person,image\n" + "".join(rows))
    run = timed("enrol", folder / "site", "--list", folder / "staff.csv", statuses=(0, 1))
    with closing(Site(folder / "site")) as site:
        enrolled = len(site.roster)
    return {
        f"enrol --list, {APPLICANTS:,} drawn people with a still of each eye, s": f"{run.seconds:.0f}",
        "People enrolled": f"{enrolled:,}",
        "Cores": str(len(os.sched_getaffinity(0))),
    }

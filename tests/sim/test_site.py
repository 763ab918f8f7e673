"""The log, erasure, backups and the service's chores."""

import csv
import json
import os
import sqlite3
import subprocess
import urllib.request
import zipfile
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import msgspec
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from irispole.core.errors import UsageError
from irispole.protocol import keys
from irispole_site.backup import back_up, restore
from irispole_site.erasure import erase_removed
from irispole_site.log import DECISION, Event, Filter, now, start_of
from irispole_site.site import Site
from support.command import irispole
from support.people import delivered, enrol, examiner
from support.site import receiving
from support.waiting import wait_for


@pytest.fixture
def site(tmp_path):
    with closing(Site.made_if_need_be(tmp_path / "site")) as site:
        (site.folder / "poles").mkdir()
        keys.generate(tmp_path / "pole", "pole").rename(site.folder / "poles/gate.key")
        yield site


def hold(site, name, eye, age_days=0):
    """As the receiver writes it."""
    path = site.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(msgspec.to_builtins(eye) | {"pole": "gate"}))
    os.utime(path, ((now() - timedelta(age_days)).timestamp(),) * 2)
    return path


def sealed_pieces(site, person):
    """Pieces of their records, so that any page of one is found."""
    with site.store.reading() as database:
        query = "SELECT sealed FROM {} WHERE person = ?"
        records = [
            database.execute(query.format(t), [person]).fetchone()[0] for t in ("patterns", "templates")
        ]
    return [record[start : start + 24] for record in records for start in range(0, len(record) - 24, 1000)]


def found_on_disk(site, pieces):
    """Read by another process, since closing a database's file would drop this one's locks on it."""
    files = [path for path in site.folder.rglob("*") if path.is_file()]
    stored = subprocess.run(["cat", *files], capture_output=True).stdout
    return sum(piece in stored for piece in pieces)


def test_the_log_takes_each_event_once_and_pages_through_events_of_one_moment(site):
    moment = now()
    events = [Event(DECISION, time=moment, pole=f"pole{number % 2}") for number in range(4100)]
    assert site.log.add(events[:100]) == 100
    assert site.log.add(events) == 4000
    read = [entry.event.id for entry in site.log.entries(Filter())]
    assert read == [event.id for event in reversed(events)]
    assert len(list(site.log.entries(Filter(DECISION, pole="pole1")))) == 2050


def test_a_day_runs_from_midnight_to_midnight_where_the_site_is(site):
    midnight = start_of(date(2026, 3, 5))
    site.log.add(
        Event(DECISION, time=midnight + timedelta(seconds=s), reason=str(s)) for s in (-1, 0, 86399, 86400)
    )
    wanted = Filter.of_days(date(2026, 3, 5), date(2026, 3, 5))
    assert [entry.event.reason for entry in site.log.entries(wanted)] == ["86399", "0"]


def test_exported_names_stay_text(site):
    enrol(site, "-2+3", name='=HYPERLINK("x"), Zoë')
    site.log.add([Event(DECISION, pole="@gate", person="-2+3", outcome="match", score=12.5)])
    printed = irispole("log", site.folder, "--csv", "--person=-2+3", encoding="utf-8-sig").stdout
    decision, enrolment = csv.DictReader(printed.splitlines())
    assert [decision[column] for column in ("pole", "person", "name", "score")] == [
        "'@gate",
        "'-2+3",
        """'=HYPERLINK("x"), Zoë""",
        "12.5",
    ]
    assert (enrolment["kind"], enrolment["reason"], enrolment["by"]) == (
        "enrolment",
        "both eyes, 2 samples",
        "test",
    )


def test_removal_leaves_nothing_in_any_file_while_the_store_is_open_elsewhere(site):
    enrol(site, "a", name="A name to forget")
    enrol(site, "b")
    pieces = [*sealed_pieces(site, "a"), b"A name to forget"]
    theirs = [
        hold(site, "held/stale/1.json", delivered("a", passage="1")),
        hold(site, "held/textured/2.json", delivered("a lens", "right", passage="1")),
        hold(site, "accepted/3.json", delivered("a", "right", passage="2")),
    ]
    others = [hold(site, f"held/stale/{who}.json", delivered(who, passage=who)) for who in ("b", "stranger")]
    others.append(
        hold(site, "held/stale/iso.json", msgspec.structs.replace(delivered("b"), frames=[], passage="9"))
    )
    assert found_on_disk(site, pieces) > 0.9 * len(pieces)
    result = irispole("people", "remove", site.folder, "a")
    assert "Deleted 3 received eyes" in result.stdout
    assert "1 received file with no pattern" in result.stderr
    assert found_on_disk(site, pieces) == 0
    assert [path.exists() for path in theirs + others] == [False] * 3 + [True] * 3
    assert len(site.people(examiner().encoder).irises("b")) == 2


def test_a_removal_without_the_key_shuts_the_door_at_once_and_can_be_finished(site, tmp_path):
    enrol(site, "a")
    held, pieces = hold(site, "held/stale/1.json", delivered("a")), sealed_pieces(site, "a")
    (away := tmp_path / "keys").mkdir()
    (site.folder / "matcher.key_secret").rename(away / "matcher.key_secret")
    assert "--keys" in irispole("people", "remove", site.folder, "a", status=2).stderr
    assert site.roster.get("a") is None
    irispole("people", "remove", site.folder, "a", "--keys", away)
    assert (held.exists(), found_on_disk(site, pieces)) == (False, 0)


def test_a_reader_delays_the_scrubbing_but_no_writer(site):
    enrol(site, "a")
    with closing(sqlite3.connect(site.store.path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM people").fetchall()
        site.roster.remove(["a"], "test")
        assert not site.store.scrub(patience_s=0)
        assert site.log.add([Event(DECISION)])
    erase_removed(site, lambda: pytest.fail("with no held eye, no key is needed"))
    assert Path(f"{site.store.path}-wal").stat().st_size == 0


def test_a_backup_of_an_open_site_restores_it_whole(site, tmp_path):
    enrol(site, "a", card="5")
    keys.generate(site.folder, "matcher", rotate=True)
    hold(site, "held/stale/1.json", delivered("a"))
    file, copy = tmp_path / "backups/site.zip", tmp_path / "copy"
    assert "holds the site's secret key" in irispole("backup", site.folder, "--out", file).stdout
    assert not file.stat().st_mode & 0o077
    assert "is not empty" in irispole("restore", file, site.folder, status=2).stderr
    irispole("restore", file, copy)
    assert {path.name for path in copy.iterdir()} == {
        "site.sqlite",
        "matcher.key",
        "matcher.key_secret",
        "retired",
        "poles",
    }
    with closing(Site(copy)) as restored:
        before, after = (each.people(examiner().encoder) for each in (site, restored))
        assert after.changes(0) == before.changes(0)
        assert after.identity != before.identity
        assert [entry.event.outcome for entry in restored.log.entries(Filter())] == ["restored", "enrolled"]


def test_a_key_that_lives_elsewhere_stays_out_of_the_backup_and_is_needed_to_restore(tmp_path):
    file, copy = tmp_path / "site.zip", tmp_path / "copy"
    with closing(Site.made_if_need_be(tmp_path / "site", tmp_path / "keys")) as site:
        enrol(site, "a")
        assert not back_up(site, file, "test")
    assert b"secret-key" not in file.read_bytes()
    keys.generate(tmp_path / "wrong", "matcher")
    for folder, message in ((None, "holds no secret key"), (tmp_path / "wrong", "sealed with a key")):
        with pytest.raises(UsageError, match=message):
            restore(file, copy, folder, "test")
        assert not list(copy.iterdir())
    restore(file, copy, tmp_path / "keys", "test")
    with closing(Site(copy, tmp_path / "keys")) as restored:
        assert len(restored.people(examiner().encoder).gallery()) == 1


@pytest.mark.parametrize("fault", ["cut", "flipped", "newer"])
def test_a_bad_backup_is_refused_and_leaves_nothing(site, tmp_path, fault):
    back_up(site, file := tmp_path / "site.zip", "test")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content[:-100] if fault == "cut" else content)
    if fault == "newer":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("backup.json", '{"format_version": 2}')
    with pytest.raises(UsageError, match="newer" if fault == "newer" else "damaged"):
        restore(file, tmp_path / "copy", None, "test")
    assert not list((tmp_path / "copy").iterdir())


def figures(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        families = text_string_to_metric_families(response.read().decode())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_the_service_expires_erases_reseals_and_counts(site):
    for person in "ab":
        enrol(site, person)
    site.log.add(Event(DECISION, time=now() - timedelta(days), reason=str(days)) for days in (29, 31))
    old, young = (hold(site, f"held/stale/{days}.json", delivered("x", passage="x"), days) for days in (8, 6))
    theirs, first_seal = hold(site, "held/stale/a.json", delivered("a")), sealed_pieces(site, "b")
    keys.generate(site.folder, "matcher", rotate=True)
    with receiving(site.folder, "--keep-log=30", "--keep-held=7") as service:
        wait_for(lambda: not old.exists() and not found_on_disk(site, first_seal))
        pieces = sealed_pieces(site, "a")
        site.roster.remove(["a"], "test")
        wait_for(lambda: not theirs.exists() and not found_on_disk(site, pieces))
        assert young.exists()
        assert [entry.event.reason for entry in site.log.entries(Filter(DECISION))] == ["29"]
        wait_for(lambda: site.fleet().poles)
        for total in (1, 2):
            site.log.add([Event(DECISION, pole="gate", person="b", outcome="match")])
            served = figures(service.metrics)
            assert served["irispole_events_total", "decision", "match", "gate"] == total
        assert served["irispole_people",] == 1
        assert served["irispole_pole_flag", "falling_yield", "gate"] == 0
        assert served["process_resident_memory_bytes",] > 0
        children = psutil.Process(service.process.pid).children()
    assert service.process.returncode == 0
    assert not psutil.wait_procs(children, timeout=60)[1]


def test_the_service_ends_with_its_console_so_that_it_is_restarted_whole(site):
    with receiving(site.folder) as service:
        (console,) = psutil.Process(service.process.pid).children()
        console.kill()
        assert service.process.wait(60) == 1
    assert "console died" in service.log.read_text()

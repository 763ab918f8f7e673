"""What happens to an eye between its acknowledgement and the site's program."""

import contextlib
import json
import random
import sys
import threading
import time
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.eyes import parcel
from support.rig import Unit, let_pass
from support.waiting import wait_for
from support.wire import ask, carrying, delivery, link, reading, resealed

# `irispole`, on a machine whose wall clock is an hour back once the file `stepped` exists.
STEPPING = """
import datetime, os
import irispole_site.handover
from irispole_sim.cli import main

class Stepping(datetime.datetime):
    @classmethod
    def now(cls, zone):
        return super().now(zone) - datetime.timedelta(hours=os.path.exists("stepped"))

irispole_site.handover.datetime = Stepping
main()
"""


def send(rig, *parcels):
    with link(rig.route) as socket:
        for sent in parcels:
            assert ask(socket, delivery(sent, reading(socket)))["type"] == "ack"


def eyes(rig, count):
    return [parcel(rig.route.matcher_key) for _ in range(count)]


def ids(paths):
    return {path.stem[-32:] for path in paths}


@contextlib.contextmanager
def door(answer):
    """Yields the option that posts to it, and the ids that it has been given."""
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["id"])
            with contextlib.suppress(OSError):
                answer(self, posted[-1])
                self.send_response(204)
                self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"--post=http://127.0.0.1:{server.server_port}", posted
        finally:
            server.shutdown()


def test_an_eye_that_could_not_be_checked_or_is_a_print_is_held(rig):
    rig.start("receive", "--most-age=600")
    unchecked, printed = eyes(rig, 2)
    send(rig, resealed(unchecked, rig.site, unchecked=True))
    send(rig, resealed(printed, rig.site, print={"verdict": "printed", "score": 0.9}))
    wait_for(lambda: len(rig.received()) == 2)
    assert (ids(rig.received("held/unchecked")), ids(rig.received("held/printed"))) == (
        {unchecked.id},
        {printed.id},
    )


def test_an_eye_that_cannot_be_filed_repeats_no_other_and_is_filed_once_it_can_be(rig):
    (rig.site / "held").touch()
    unit = rig.start("receive", "--most-age=600")
    send(rig, parcel(rig.route.matcher_key, live=False))
    wait_for(lambda: "cannot hand over" in unit.log.read_text())
    for sent in eyes(rig, 3):
        send(rig, sent)
        assert ids(wait_for(rig.received)) == {sent.id}
        rig.received()[0].unlink()
    (rig.site / "held").unlink()
    assert wait_for(lambda: rig.received("held/replayed")) == rig.received()


def test_a_slow_door_gets_every_eye_once_without_one_waiting_for_another(rig):
    sent, all_there, answered = eyes(rig, 6), threading.Barrier(6), []

    def slowly(_, id_):
        all_there.wait(60)
        let_pass(2.2)
        answered.append(id_)

    with door(slowly) as (option, posted):
        rig.start("receive", option, "--most-age=600")
        send(rig, *sent)
        wait_for(lambda: len(answered) == 6)
        wait_for(lambda: not left_in_database(rig, sent))
    assert (sorted(posted), rig.received()) == (sorted(each.id for each in sent), [])


def test_a_door_that_never_finishes_its_answer_holds_up_no_other_eye_and_no_shutdown(rig):
    first, second = eyes(rig, 2)

    def drip(handler, id_):
        while id_ == first.id:
            handler.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            time.sleep(0.1)

    with door(drip) as (option, posted):
        unit = rig.start("receive", option, "--most-age=600")
        for sent in (first, second):
            send(rig, sent)
            wait_for(lambda sent=sent: sent.id in posted)
        unit.close()
    assert unit.statuses == [0]
    rig.start("receive", "--most-age=600")
    wait_for(lambda: first.id in ids(rig.received()))


def left_in_database(rig, parcels):
    stored = b"".join(path.read_bytes() for path in rig.site.glob("received.*"))
    pieces = (sent.sealed[at : at + 32] for sent in parcels for at in range(0, len(sent.sealed) - 32, 1024))
    return any(piece in stored for piece in pieces)


def test_nothing_of_an_eye_that_was_handed_over_stays_in_the_running_receivers_database(rig):
    (rig.site / "accepted").touch()
    unit, sent = rig.start("receive", "--most-age=600"), eyes(rig, 5)
    send(rig, *sent)
    assert left_in_database(rig, sent)
    (rig.site / "accepted").unlink()
    wait_for(lambda: len(rig.received()) == 5 and not left_in_database(rig, sent))
    assert unit.statuses == []


@pytest.mark.parametrize("page", [0, 1, 2, 20], ids=["header", "seen", "waiting", "an eye"])
def test_a_damaged_database_stops_nothing_and_what_can_be_read_is_saved(rig, page):
    (rig.site / "accepted").touch()
    unit, waiting, (later,) = rig.start("receive", "--most-age=600"), eyes(rig, 8), eyes(rig, 1)
    send(rig, *waiting)
    unit.close()
    with (rig.site / "received.sqlite").open("r+b") as file:
        file.seek(4096 * page)
        file.write(random.Random(page).randbytes(4096))
    (rig.site / "accepted").unlink()
    unit = rig.start("receive", "--most-age=600")
    with carrying(rig.route, rig.data / "spool", later):
        saved = {0: 0, 1: 8, 2: 0, 20: 7}[page]  # nothing is found without the header, or the table's root
        wait_for(lambda: later.id in ids(rig.received()) and len(rig.received()) == saved + 1)
    assert "was damaged" in unit.log.read_text()
    assert unit.statuses == []


def test_setting_the_clock_back_does_not_make_an_accepted_eye_last_longer(rig):
    command = [sys.executable, "-c", STEPPING, "receive", rig.site, f"--listen={rig.route.address}"]
    with contextlib.closing(Unit([*command, "--most-age=600"], rig.folder, "receive")):
        before, after = eyes(rig, 2)
        send(rig, before)
        eye = json.loads(wait_for(lambda: rig.received("accepted"))[0].read_text())
        left_s = (datetime.fromisoformat(eye["expires"]) - datetime.now(timezone.utc)).total_seconds()
        assert eye["expires_boot_s"] - time.clock_gettime(time.CLOCK_BOOTTIME) == pytest.approx(left_s, abs=1)
        assert eye["valid_for_s"] + eye["age_s"] == pytest.approx(600)
        (rig.folder / "stepped").touch()
        assert ids(wait_for(lambda: rig.received("held/stale"))) == {before.id}
        send(rig, after)
        assert ids(wait_for(lambda: rig.received("accepted"))) == {after.id}

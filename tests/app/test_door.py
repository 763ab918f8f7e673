"""The door's parts: cards, one decision for each person, and the OSDP reader against libosdp's panel."""

import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import osdp
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from irispole.cli import main
from irispole.core import clock
from irispole.core.config import DoorSettings
from irispole.core.errors import UsageError
from irispole.door import osdp_reader, panel_key
from irispole.door.cards import CardRead, wiegand
from irispole.door.gallery_copy import GalleryCopy, NoCardError
from irispole.door.looks import Look, Progress
from irispole.door.passers import Passers
from irispole.door.recent_reads import RecentReads
from irispole.matching.gallery import Sample
from irispole.matching.template import SHAPE, Template
from irispole.protocol.gallery import GalleryEntry, Whole
from support.panel import Cable, Panel
from support.waiting import wait_for

CARD = CardRead(26, bytes.fromhex("95181cc0"))  # facility 42, number 12345
OTHER_CARD = wiegand("1:1", 26)


def test_a_known_card():
    assert wiegand("42:12345", 26) == CARD


@given(st.sampled_from([(26, 8, 16), (34, 16, 16), (37, 16, 19), (37, 0, 35)]), st.data())
def test_cards_against_the_formats_written_out_bit_by_bit(layout, data):
    bits, facility_bits, number_bits = layout
    facility, number = (data.draw(st.integers(0, 2**width - 1)) for width in (facility_bits, number_bits))
    text = (f"{facility:0{facility_bits}b}" if facility_bits else "") + f"{number:0{number_bits}b}"
    covered = {26: 12, 34: 16, 37: 18}[bits]
    even, odd = text[:covered].count("1") % 2, 1 - text[-covered:].count("1") % 2
    prefix = f"{facility}:" if facility_bits else ""
    read = wiegand(f"{prefix}{number}", bits)
    assert "".join(f"{byte:08b}" for byte in read.data) == f"{even}{text}{odd}".ljust(len(read.data) * 8, "0")
    assert wiegand(f"{prefix}{number + 2**number_bits}", bits) is None
    assert wiegand(f"{facility + 2**16}:1", bits) is None


def iris(seed):
    return Template.of(np.random.default_rng(seed).standard_normal(SHAPE).astype(np.float32)).to_bytes()


def gallery_of(**cards):
    entries = [
        GalleryEntry(person, card, [("left", iris(2 * number)), ("right", iris(2 * number + 1))])
        for number, (person, card) in enumerate(cards.items())
    ]
    return GalleryCopy.of(Whole("encoder", entries), 26)


def test_no_read_is_made_of_a_card_that_is_missing_too_large_or_another_persons_too():
    gallery = gallery_of(ada="0:7", bo="7", cy=None, di="256:1", ed="42:12345")
    for person, reason in {"ada": "shared", "bo": "shared", "cy": "no_card", "di": "too_large"}.items():
        with pytest.raises(NoCardError, match=reason):
            gallery.read_of(person)
    gallery.remove("bo")
    assert (gallery.read_of("ada"), gallery.read_of("ed")) == (wiegand("7", 26), CARD)


def test_a_gallery_that_is_unconfirmed_too_old_or_from_another_encoder_matches_nobody():
    gallery, samples = GalleryCopy(26, most_age_s=100), [Sample("left", Template.from_bytes(iris(0)))]
    gallery.put(GalleryEntry("ada", None, [("left", iris(0))]))
    assert gallery.search(samples, 1e-5).reason == "no_gallery"
    gallery.confirm("encoder", clock.now_s() - 101)
    assert gallery.search(samples, 1e-5).reason == "gallery_too_old"
    gallery.confirm("encoder", clock.now_s())
    gallery.pole_encoder = "newer"
    assert gallery.search(samples, 1e-5).reason == "other_encoder"
    gallery.pole_encoder = "encoder"
    assert gallery.search(samples, 1e-5).person == "ada"


ADA, STRANGER = {"left": 0, "right": 1}, {"left": 100, "right": 101}


def look(frame, side, who=ADA, passage=0, **details):
    templates = [] if details else [iris(who[side])]
    return Look("walk", passage, side, frame, 0.0, True, templates, checked=True, **details)


def both(frame, who=ADA, passage=0):
    return [look(frame, side, who, passage) for side in who]


def decisions(*steps, rates=None):
    """Each step is a frame, its looks and the pending passages. Each decision comes with its frame."""
    gallery = gallery_of(ada="1")

    def search(samples, rate):
        if rates is not None:
            rates.append(rate)
        return gallery.search(samples, rate)

    passers, found = Passers(search, 1e-5, patience_frames=47), []
    for frame, looks, *pending in (*steps, (sys.maxsize, [])):
        for decided in passers.advance(Progress("stream", frame, looks, pending, "encoder")):
            decision = decided.decision
            found.append((frame, decision.person or decision.reason or decision.decision))
    return found


def test_a_match_is_made_at_once_and_only_once_however_long_they_linger():
    assert decisions((40, both(40), 0), (80, both(80), 0), (200, []), (300, both(296))) == [(40, "ada")]


def test_one_eye_waits_for_the_other_which_may_be_a_fake():
    assert decisions((9, [look(5, "left")])) == [(9, "ada")]
    fake = look(7, "right", fake="textured")
    assert decisions((9, [look(5, "left")], 0), (11, [fake]), (200, []), (300, both(296))) == [
        (11, "textured")
    ]


def test_someone_unknown_gets_until_they_leave_and_may_then_try_again():
    assert decisions((9, both(5, STRANGER)), (30, []), (53, [])) == [(53, "unknown")]
    assert decisions((9, [look(5, "left", unfit="occluded")]), (30, both(26))) == [(30, "ada")]
    assert decisions((9, [look(5, "left", unfit="occluded")]), (53, []), (99, both(95))) == [
        (53, "occluded"),
        (99, "ada"),
    ]


def test_lingering_gives_a_stranger_one_decision_and_no_better_odds():
    rates = []
    steps = [(frame, both(frame, STRANGER), 0) for frame in range(40, 800, 40)]
    assert decisions(*steps, rates=rates) == [(160, "unknown")]
    assert sum(rates) < 1e-5


def test_two_people_at_once_are_decided_apart():
    assert decisions((9, [*both(5, STRANGER, passage=1), *both(5)]), (60, [])) == [
        (9, "ada"),
        (60, "unknown"),
    ]


def test_a_read_is_not_repeated_until_the_person_has_been_away_even_across_a_restart(tmp_path):
    def restarted():
        return RecentReads(tmp_path / "recent", repeat_s=5)

    assert restarted().claim("ada", "stream", 0, at_s=100)
    assert not restarted().claim("ada", "stream", 0, at_s=110)
    restarted().still_there("stream", 0, at_s=120)
    assert not restarted().claim("ada", "another stream", 0, at_s=124)
    assert restarted().claim("bo", "another stream", 1, at_s=125)
    assert restarted().claim("ada", "another stream", 2, at_s=130)


@pytest.fixture
def cable():
    with contextlib.closing(Cable()) as cable:
        yield cable


@pytest.fixture
def reader(cable, tmp_path):
    panel_key.write(tmp_path, panel_key.generate())
    with contextlib.closing(osdp_reader.OsdpReader(DoorSettings(cable.port), tmp_path)) as reader:
        yield reader


def present(reader, card):
    return reader.present(card, clock.now_s() + 60)


def test_a_read_reaches_the_panel_once_and_is_not_plain_on_the_wire(cable, reader, tmp_path):
    with contextlib.closing(Panel(cable, panel_key.read(tmp_path))) as panel:
        wait_for(lambda: present(reader, CARD))
        wait_for(lambda: present(reader, OTHER_CARD))
        wait_for(lambda: len(panel.reads) >= 2)
    assert panel.reads == [CARD, OTHER_CARD]
    assert CARD.data not in cable.seen


def test_a_read_that_a_stalled_panel_does_not_fetch_is_never_delivered(cable, reader, tmp_path):
    with contextlib.closing(Panel(cable, panel_key.read(tmp_path))) as panel:
        wait_for(lambda: reader.connected)
        panel.paused = True
        wait_for(lambda: not present(reader, OTHER_CARD))  # it may have had one poll on the way
        assert not present(reader, CARD)
        panel.paused = False
        wait_for(lambda: present(reader, OTHER_CARD) and OTHER_CARD in panel.reads)
    assert CARD not in panel.reads


@pytest.mark.parametrize(
    "key", [bytes(range(0x30, 0x40)), b"not the pole's k", None], ids=["default", "wrong", "none"]
)
def test_a_panel_without_the_key_gets_no_read(cable, reader, key):
    with contextlib.closing(Panel(cable, key, flags=[])) as panel:
        wait_for(lambda: present(reader, CARD) or (panel.starts > 1 and cable.seen))
    assert (panel.reads, reader.connected) == ([], False)


def test_the_panel_cannot_change_the_key_but_may_work_the_buzzer(cable, reader, tmp_path):
    key = panel_key.read(tmp_path)
    with contextlib.closing(Panel(cable, key)) as panel:
        panel.command(
            command=osdp.Command.Buzzer, reader=0, control_code=2, on_count=1, off_count=1, rep_count=1
        )
        panel.command(command=osdp.Command.Keyset, type=1, data=panel_key.generate())
        wait_for(lambda: panel.sent == 2)
        wait_for(lambda: present(reader, CARD))
    with contextlib.closing(Panel(cable, key)) as panel:
        wait_for(lambda: present(reader, CARD) and panel.reads)


def test_pairing_takes_the_key_that_the_panel_sets(cable):
    key = panel_key.generate()
    with ThreadPoolExecutor() as pool, contextlib.closing(Panel(cable, key, flags=[])):
        assert pool.submit(osdp_reader.pair, DoorSettings(cable.port), 60).result() == key


def test_the_command_takes_a_key_as_windows_saves_it_and_never_overwrites_one_unasked(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["panel-key", f"--set=pole.data_folder={tmp_path}", *arguments])

    key = panel_key.generate()
    (tmp_path / "key.txt").write_text(key.hex(" ").upper() + "\r\n", "utf-8-sig")
    assert run(f"--from={tmp_path}/key.txt").exit_code == 0
    assert (run().exit_code, panel_key.read(tmp_path / "keys")) == (2, key)
    printed = run("--replace").output
    assert key.hex() not in printed
    assert panel_key.read(tmp_path / "keys").hex() in printed


def test_a_key_is_read_as_panels_show_it_and_a_guessable_one_is_refused():
    key = bytes.fromhex("9f86d081884c7d659a2feaa0c55ad015")
    for text in (key.hex(), key.hex(" ").upper() + "\r\n", f"0x{key.hex()}", key.hex(":"), key.hex("-", 4)):
        assert panel_key.parse(text, "the key") == key
    for text in ("303132333435363738393a3b3c3d3e3f", "00" * 16, "deadbeef" * 4, key.hex()[:-1], ""):
        with pytest.raises(UsageError, match="the key is"):
            panel_key.parse(text, "the key")

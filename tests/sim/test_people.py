"""The people store, and the rules of enrolment."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from irispole.core.errors import UsageError
from irispole.core.values import Pattern
from irispole.matching.comparison import same_eye
from irispole.protocol import keys
from irispole.sources.images import png
from irispole_site.log import Filter
from irispole_site.roster import Details
from irispole_site.site import Site
from irispole_site.store import StoreError
from support.people import capture, enrol, enroller, examiner


@pytest.fixture
def site(tmp_path):
    with closing(Site.made_if_need_be(tmp_path / "site")) as site:
        yield site


def offered(text):
    """Such as "al0 br1?": whose eye, which side and which look; ? if its side is not given, ! if wrongly."""
    sides, other = {"l": "left", "r": "right"}, {"l": "right", "r": "left"}
    return [
        capture(who, sides[side], int(look), {"?": "unknown", "!": other[side]}.get("".join(mark)))
        for who, side, look, *mark in text.split()
    ]


@pytest.mark.parametrize(
    ("before", "now", "refused", "eyes"),
    [
        ("", "al0? ar0? al1? ar1?", "", [("unknown", 2), ("unknown", 2)]),
        ("", "al0 al1? ar0?", "", [("left", 2), ("unknown", 1)]),
        ("", "al0 al1 al2!", "", [("left", 3)]),
        ("", "al0 bl0 ar0", "al0 bl0", [("right", 1)]),
        ("", "al0 al1 bl0", "bl0", [("left", 2)]),
        ("", "al0? ar0? bl0?", "al0? ar0? bl0?", []),
        ("", "al0? al1? ar0? ar1? bl0?", "bl0?", [("unknown", 2), ("unknown", 2)]),
        ("", "al0 ar0 bl0?", "bl0?", [("left", 1), ("right", 1)]),
        ("al0", "ar0", "", [("left", 1), ("right", 1)]),
        ("al0", "bl0 bl1", "bl0 bl1", [("left", 1)]),
        ("al0? ar0?", "bl0", "bl0", [("unknown", 1), ("unknown", 1)]),
        ("al0 al1", "al0 al1", "", [("left", 2)]),
        ("al0 al1 al2", "al3 al4", "", [("left", 4)]),
    ],
)
def test_a_person_has_two_eyes_at_most(site, before, now, refused, eyes):
    desk = enroller(site)
    if before:
        desk.enrol(Details("a"), offered(before), "test")
    outcome = desk.enrol(Details("a"), offered(now), "test")
    assert sorted((each.source, each.refusal) for each in outcome.refused) == sorted(
        (each.source, "disagrees") for each in offered(refused)
    )
    assert sorted((eye[0].side, len(eye)) for eye in outcome.eyes) == eyes
    assert len(site.people(examiner().encoder).irises("a")) == sum(count for _, count in eyes)


def test_starting_afresh_drops_the_old_eyes_only_if_there_are_new_ones(site):
    enrol(site, "a")
    desk = enroller(site)
    desk.enrol(Details("a"), [capture("b").refused("occluded")], "test", afresh=True)
    assert site.roster.get("a").eyes == ("left", "right")
    desk.enrol(Details("a"), offered("bl0"), "test", afresh=True)
    assert site.roster.get("a").eyes == ("left",)
    assert not desk.enrol(Details("other"), offered("al1"), "test").refused


def test_if_one_eye_of_a_face_has_an_owner_the_other_is_refused_too(site):
    desk = enroller(site)
    desk.enrol(Details("a"), offered("al0"), "test")
    face = [replace(each, source="face") for each in offered("al1 ar1")]
    assert [each.detail for each in desk.enrol(Details("b"), face, "test").refused] == ["a", "a"]
    event = site.log.newest(Filter(), 1)[0].event
    assert (event.person, event.outcome, event.reason) == ("b", "refused", "already_enrolled a")


def test_two_enrolments_at_once_cannot_share_an_eye(site, monkeypatch):
    desk = enroller(site)
    sort_out = desk._sort_out

    def overtaken(*arguments):
        outcome = sort_out(*arguments)
        if not site.roster.get("a"):
            enrol(site, "a")
        return outcome

    monkeypatch.setattr(desk, "_sort_out", overtaken)
    assert [each.refusal for each in desk.enrol(Details("b"), offered("al1"), "test").refused] == [
        "already_enrolled"
    ]


def test_changes_bring_a_gallery_up_to_date(site):
    people = site.people(examiner().encoder)
    for person in "abc":
        enrol(site, person)
    since = people.revision()
    site.roster.edit(Details("a", card="1:2"), "test")
    site.roster.remove(["b"], "test")
    changes = people.changes(since)
    assert ({who: each.card for who, each in changes.enrolled.items()}, changes.removed) == (
        {"a": "1:2"},
        ["b"],
    )
    assert sorted(people.changes(0).enrolled) == ["a", "c"]
    assert not people.changes(changes.revision).enrolled


def test_no_iris_is_stored_in_the_clear(site):
    enrol(site, "a")
    stored = b"".join(path.read_bytes() for path in site.folder.iterdir())
    iris = capture("a").iris
    for secret in (iris.pattern.pixels.tobytes(), png(iris.pattern.pixels), iris.template.to_bytes()):
        assert not any(secret[start : start + 64] in stored for start in (1000, 2000, 3000))


def test_a_record_that_is_moved_to_another_person_does_not_open(site):
    enrol(site, "a")
    enrol(site, "b")
    with closing(sqlite3.connect(site.store.path)) as database, database:
        database.execute("UPDATE templates SET sealed = (SELECT sealed FROM templates WHERE person = 'a')")
    with pytest.raises(StoreError, match="the record of b is damaged"):
        site.people(examiner().encoder).gallery()


class UpsideDown:
    """Its templates have nothing in common with the real encoder's."""

    name, encoded = "upside-down", 0

    def encode(self, pattern):
        self.encoded += 1
        return examiner().encoder.encode(Pattern(pattern.pixels[::-1].copy(), pattern.mask[::-1].copy()))


def test_a_new_encoder_needs_nobody_to_enrol_again(site):
    enrol(site, "a")
    running, newer, look = site.people(examiner().encoder), UpsideDown(), capture("a", look=1).iris

    def knows(people, template):
        return any(same_eye(template, each.template) for each in people.changes(0).enrolled["a"].samples)

    renewed = site.people(newer)
    site.people(newer).gallery()
    assert newer.encoded == 2  # each pattern, once
    assert knows(renewed, newer.encode(look.pattern))
    assert not knows(renewed, look.template)
    assert knows(running, look.template)


def test_people_outlive_a_change_of_key_and_then_need_the_old_one_no_more(site, tmp_path):
    enrol(site, "a")
    running = site.people(examiner().encoder)
    keys.generate(site.folder, "matcher", rotate=True)
    (site.folder / "retired").rename(tmp_path / "away")
    with pytest.raises(UsageError, match=r"put it back as .*retired/matcher-"):
        site.people(examiner().encoder)
    (tmp_path / "away").rename(site.folder / "retired")
    site.people(examiner().encoder)
    (site.folder / "retired").rename(tmp_path / "away")
    assert len(site.people(examiner().encoder).irises("a")) == len(running.irises("a")) == 2


def test_the_key_may_live_elsewhere_and_is_never_made_twice(tmp_path):
    with closing(Site.made_if_need_be(tmp_path / "site", tmp_path / "keys")) as site:
        enrol(site, "a")
    with closing(Site.made_if_need_be(tmp_path / "site")) as site:
        assert len(site.roster) == 1
        with pytest.raises(UsageError, match="--keys"):
            site.people(examiner().encoder)
    assert not list(site.folder.rglob("*.key_secret"))


@given(
    st.integers(0, 2**16 - 1),
    st.integers(0, 2**35 - 1),
    st.sampled_from(["{}:{}", " {:05} - {:,} ", "{}/{}.0"]),
)
def test_a_card_has_one_spelling(facility, number, form):
    try:
        card = Details.checked("a", card=form.format(facility, number)).card
    except UsageError:
        assert "," in form and number % 1000 == 0  # noqa: PT018 (1,000 may be one or a thousand)
    else:
        assert card == f"{facility}:{number}"


@pytest.mark.parametrize("card", ["-5", "1:", "1:2:3", "abc", "1.5", str(2**35), "65536:1"])
def test_what_is_no_card_is_refused(card):
    with pytest.raises(UsageError, match="the card"):
        Details.checked("a", card=card)

"""An officer's jobs, in a browser, on the service as users start it and with 10,000 people."""

import csv
import re
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from irispole.protocol import keys
from irispole.runtime.service import read_status
from irispole_site.log import DECISION, Event, Filter
from irispole_site.site import Site
from support.command import irispole
from support.door import ADA_CARD, ADA_READ, Door
from support.people import add_crowd, drawn_eye, enrol, photo, saved, with_lens
from support.rig import Rig, record_walk
from support.site import OFFICER, PASSWORD, receiving
from support.waiting import wait_for

MARKUP = """<img id=planted src=x> "O'Neil" & {{ 7 }}"""
TABLET = {"width": 768, "height": 1024}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    irispole("officers", "add", folder / "site", OFFICER, input=f"{PASSWORD}\n")
    (folder / "site/poles").mkdir()
    for pole in ("gate", "dock"):
        keys.generate(folder / pole, "pole").rename(folder / f"site/poles/{pole}.key")
    with closing(Site(folder / "site")) as site:
        add_crowd(site, 10_000)
        enrol(site, "z/1?#", name=f"Zoë {MARKUP}", card="1:1")
        with receiving(site.folder) as service:
            wait_for(lambda: site.fleet().poles)
            yield SimpleNamespace(**vars(service), site=site, folder=folder)


@pytest.fixture
def console(page, served):
    return log_in(page, served.console)


def log_in(page, address):
    page.set_viewport_size(TABLET)
    page.goto(address)
    page.get_by_label("Name").fill(OFFICER)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Log in")
    expect(page.get_by_role("heading", name="Who passed")).to_be_visible()
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def open_person(page, search):
    follow(page, "People")
    page.get_by_role("searchbox").fill(search)
    expect(page.get_by_role("heading", name="1 person found")).to_be_visible()
    page.locator("tbody tr").click()


def test_decisions_appear_as_they_are_made_with_names_as_text(console, served):
    served.site.log.add([Event(DECISION, pole="dock", outcome="refused", reason="textured, replayed")])
    expect(console.locator("tbody tr").first).to_contain_text("Textured contact lens")
    served.site.log.add([Event(DECISION, pole="gate", person="z/1?#", outcome="match", reason="no_panel")])
    expect(console.locator(".latest")).to_contain_text(f"Just now at gate Zoë {MARKUP} No card sent")
    assert console.locator("#planted").count() == 0
    follow(console, f"Zoë {MARKUP}")
    expect(console.get_by_label("Card", exact=True)).to_have_value("1:1")


def test_ten_thousand_people_are_searched_and_paged(console):
    follow(console, "People")
    expect(console.locator("tbody tr")).to_have_count(50)
    console.get_by_role("searchbox").press_sequentially("MEMBER s099")
    expect(console.get_by_role("heading", name="100 people found")).to_be_visible()
    follow(console, "Next")
    expect(console.locator("tbody tr").last).to_contain_text("S09999")
    open_person(console, "zoe")
    expect(console.get_by_role("heading", level=1)).to_contain_text("Zoë")


def test_a_person_is_added_enrolled_from_photos_edited_and_removed(console, served):
    follow(console, "People")
    follow(console, "Add a person")
    for label, text in {"ID": "new", "Name": "Newcomer", "Card": "9:5"}.items():
        console.get_by_label(label, exact=True).fill(text)
    press(console, "Add")
    expect(console.get_by_role("alert")).to_have_text("The card 9:5 already belongs to S00005.")
    console.get_by_label("Card", exact=True).fill("7:0005")
    press(console, "Add")

    photos = [photo(served.folder, "new", side) for side in ("left", "right")]
    photos += [saved(served.folder / "lens.png", with_lens(drawn_eye("x"))), photo(served.folder, "z/1?#")]
    console.get_by_label("Photos").set_input_files(photos)
    press(console, "Enrol")
    expect(console.locator("#outcome h2")).to_have_text("Enrolled: both eyes, 2 samples. 2 to redo")
    expect(console.locator("#outcome li")).to_contain_text(
        ["without the lens", "already enrolled as z/1?#", "Enrolled", "Enrolled"]
    )
    assert (
        console.locator("#outcome img").evaluate_all("all => all.map(i => i.naturalWidth > 100)")
        == [True] * 4
    )

    console.get_by_label("Name").fill("Renamed")
    press(console, "Save")
    expect(console.get_by_role("heading", level=1)).to_have_text("Renamed")
    assert served.site.roster.get("new").card == "7:5"

    for answer in ("Keep", "Remove"):
        assert served.site.roster.get("new")
        press(console, "Remove this person…")
        press(console, answer)
    expect(console.get_by_role("status")).to_have_text("Removed Renamed.")
    events = [entry.event for entry in served.site.log.entries(Filter(person="new"))]
    assert [(event.outcome, event.by) for event in events] == [
        (outcome, OFFICER) for outcome in ("removed", "changed", "enrolled", "added")
    ]


def test_the_log_is_filtered_and_exported(console, served):
    served.site.log.add(Event(DECISION, pole="gate", person="S00042", outcome="match") for _ in range(60))
    follow(console, "Log")
    console.get_by_label("Pole").select_option("dock")
    console.get_by_label("Person's ID").fill("S00042")
    expect(console.get_by_role("heading", name="No such event")).to_be_visible()
    console.get_by_label("Pole").select_option("gate")
    follow(console, "Earlier")
    expect(console.locator("tbody tr")).to_have_count(10)
    with console.expect_download() as download:
        follow(console, "Export as CSV")
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["name"] for row in rows] == ["Staff member 42"] * 60


def test_a_silent_pole_is_pointed_out(console):
    console.get_by_role("link", name="attention").click()
    expect(console.locator("section", has_text="dock")).to_contain_text("check its power")


def test_a_page_says_when_it_is_out_of_date_and_leaves_when_the_login_ends(console):
    console.context.set_offline(True)
    expect(console.get_by_role("alert")).to_contain_text("out of date")
    console.context.set_offline(False)
    expect(console.get_by_role("alert")).to_be_hidden()
    console.context.clear_cookies()
    expect(console.get_by_role("heading", name="Log in")).to_be_visible()


def test_every_page_fits_a_phone(console, served, fits_a_phone):
    for path in ("", "people", "people/new", "person?id=z/1%3F%23", "poles", "log"):
        assert console.goto(f"{served.console}/{path}").ok
        assert fits_a_phone(), path


def test_someone_enrolled_by_walking_past_a_pole_then_gives_their_card_to_its_panel(page, tmp_path):
    walker = record_walk(tmp_path)
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        door = Door(rig, most_age_s=60, repeat_s=0)
        irispole("officers", "add", rig.site, OFFICER, input=PASSWORD)
        irispole("grant", rig.site, "gate")
        door.start(walker, "--console=127.0.0.1:0", "--most-age=60")
        panel = door.connect_panel()
        door.wait_until_ready()
        wait_for(lambda: not rig.fleet()["poles"]["gate"]["flags"])
        log_in(page, re.search(r"http\S+", rig.units["receive"].log.read_text())[0])
        follow(page, "People")
        follow(page, "Add a person")
        page.get_by_label("ID", exact=True).fill("walker")
        page.get_by_label("Card", exact=True).fill(ADA_CARD)
        press(page, "Add")
        press(page, "Start")
        expect(page.get_by_role("heading", name="Waiting for them")).to_be_visible()

        wait_for(lambda: read_status(rig.run, "segmentd")["levels"]["enrolling"])
        assert door.outcome_of(walker)[0] != "match"
        expect(page.locator(".eyes .chip").first).to_have_text("Good")
        press(page, "Enrol these eyes")
        expect(page.locator("#outcome h2")).to_contain_text("Enrolled")
        follow(page, "Poles")
        expect(page.locator(".facts")).to_contain_text(re.compile(r"Connected\s*People it knows\s*1"))

        follow(page, "Activity")
        door.walk(walker)
        expect(page.locator("tbody tr").first).to_contain_text("Recognised walker gate")
        assert wait_for(lambda: panel.reads) == [ADA_READ]
        assert rig.received() == []

"""The console's guards, and its enrolment at a pole. tests/pages does the officer's jobs in a browser."""

import io
import tempfile
import threading
from contextlib import closing
from types import SimpleNamespace

import cv2
import pytest

from irispole.core import clock
from irispole_site import fleet
from irispole_site.console import server, walks
from irispole_site.desk import Desk
from irispole_site.log import Filter
from irispole_site.officers import Officers
from irispole_site.roster import Details
from irispole_site.site import Site
from support.people import delivered, drawn_face, examiner
from support.site import OFFICER, PASSWORD
from support.waiting import wait_for


@pytest.fixture
def desk(tmp_path):
    with closing(Site.made_if_need_be(tmp_path / "site")) as site:
        Officers(site.store).put(OFFICER, PASSWORD, "test")
        for person in "ab":
            site.roster.add(Details(person), "test")
        fleet.Fleet(site.folder / fleet.FILE, 0).review(["gate", "dock"], {}, 0)
        line, stop = Desk(), threading.Event()
        console = server.open_console(site, examiner(), 1e-5, line)
        collector = threading.Thread(target=console.walks.collect, args=[stop])
        collector.start()
        app = server.application(console)
        yield SimpleNamespace(site=site, line=line, console=console, app=app, browser=app.test_client())
        stop.set()
        collector.join()


@pytest.fixture
def later(monkeypatch):
    def skip(seconds):
        monkeypatch.setattr(clock, "now_s", lambda real=clock.now_s: real() + seconds)

    return skip


def log_in(desk, name=OFFICER, password=PASSWORD):
    return desk.browser.post("/login", data={"name": name, "password": password})


def post(desk, path, **fields):
    session = desk.console.sessions.find(desk.browser.get_cookie("irispole_session").value)
    return desk.browser.post(path, data={"form_token": session.form_token, **fields}, follow_redirects=True)


def guarded_routes(desk):
    rules = [rule for rule in desk.app.url_map.iter_rules() if rule.rule not in ("/login", "/page.css")]
    return [
        (method, f"{rule.rule}?id=a")
        for rule in rules
        for method in rule.methods & {"GET", "POST"}
        if rule.endpoint != "static"
    ]


def test_every_page_needs_a_login_and_every_change_its_form(desk):
    routes = guarded_routes(desk)
    assert len(routes) > 12
    assert {desk.browser.open(path, method=method).location for method, path in routes} == {"/login"}
    cookie = log_in(desk, f"{OFFICER.title()} ").headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Strict" in cookie
    assert {desk.browser.post(path).status_code for method, path in routes if method == "POST"} == {403}
    assert desk.site.roster.get("a")


def test_wrong_passwords_pause_the_login_and_are_logged(desk, later):
    assert "name or the password is wrong" in log_in(desk, name="typed in the wrong box").text
    for _ in range(5):
        assert "name or the password is wrong" in log_in(desk, password="not the password").text
    assert "Too many" in log_in(desk).text
    later(31)
    assert log_in(desk).location == "/"
    logins = [(entry.event.by, entry.event.outcome) for entry in desk.site.log.entries(Filter("login"))]
    assert logins == [(OFFICER, "accepted")] + [(OFFICER, "refused")] * 5


@pytest.mark.parametrize("end", ["logout", "password", "removal", "time"])
def test_a_login_ends(desk, later, end):
    log_in(desk)
    token = desk.browser.get_cookie("irispole_session").value
    assert desk.browser.get("/").status_code == 200
    {
        "logout": lambda: post(desk, "/logout"),
        "password": lambda: Officers(desk.site.store).put(OFFICER, "another long one", "test"),
        "removal": lambda: Officers(desk.site.store).remove(OFFICER, "test"),
        "time": lambda: later(13 * 3600),
    }[end]()
    desk.browser.set_cookie("irispole_session", token)
    assert desk.browser.get("/").location == "/login"


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/person?id=nobody", 404),
        ("/log?from=yesterday", 400),
        ("/log.csv?to=9999-12-31", 400),
        (f"/log?before_s=nan&before={10**30}", 200),
        ("/people?page=-4&q=%25", 200),
    ],
)
def test_a_mistyped_address_gets_a_page(desk, path, status):
    log_in(desk)
    assert desk.browser.get(path).status_code == status


def test_a_large_photo_is_read_without_a_temporary_file(desk, monkeypatch):
    log_in(desk)
    session = desk.console.sessions.find(desk.browser.get_cookie("irispole_session").value)
    body = (
        f'--x\r\nContent-Disposition: form-data; name="form_token"\r\n\r\n{session.form_token}\r\n'
        '--x\r\nContent-Disposition: form-data; name="photos"; filename="face.bmp"\r\n\r\n'
    ).encode() + cv2.imencode(".bmp", drawn_face("a"))[1].tobytes()
    assert len(body) > 500 * 1024  # where Werkzeug would turn to a file
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    desk.browser.post(
        "/person/photos?id=a", data=body + b"\r\n--x--\r\n", content_type="multipart/form-data; boundary=x"
    )
    assert desk.site.roster.get("a").eyes == ("left", "right")


def test_a_file_that_is_no_photo_is_named(desk):
    log_in(desk)
    page = post(desk, "/person/photos?id=a", photos=(io.BytesIO(b"text"), "notes.txt")).text
    assert "notes.txt" in page
    assert "It cannot be read: damaged, not an image" in page


def walk_past(desk, later, *eyes):
    assert "Waiting for them" in post(desk, "/person/walk/start?id=a", pole="gate").text
    wait_for(lambda: desk.line.wants("gate"))
    assert not desk.line.offer("dock", delivered("b"))
    assert all(desk.line.offer("gate", eye) for eye in eyes)
    wait_for(lambda: len(desk.console.walks.of("a").eyes) == len(eyes))
    later(walks.SETTLE_S if eyes else walks.WAIT_S)
    wait_for(lambda: not desk.line.wants("gate"))
    return desk.browser.get("/person/walk?id=a").text, desk.console.walks.of("a").id


def test_eyes_from_a_pole_are_enrolled_only_once_the_officer_has_seen_those_very_eyes(desk, later):
    log_in(desk)
    _, first = walk_past(desk, later, delivered("b"))
    page, _ = walk_past(desk, later, delivered("a"), delivered("a", "right"))
    assert page.count("data:image/jpeg") == 2
    assert "no longer held" in post(desk, "/person/walk/confirm?id=a", walk=first).text
    assert desk.site.roster.get("a").eyes == ()
    _, seen = walk_past(desk, later, delivered("a"), delivered("a", "right"))
    assert "Enrolled: both eyes" in post(desk, "/person/walk/confirm?id=a", walk=seen).text


@pytest.mark.parametrize(
    ("eyes", "advice"),
    [
        ([], "No eye was captured"),
        ([{}, {"side": "right", "passage": "2"}], "more than one person"),
        ([{"lens": "textured"}], "textured contact lens"),
        ([{"lens": "not_assessed"}], "could not be checked"),
        ([{"unfit": "occluded"}], "of the iris is covered"),
    ],
)
def test_a_bad_walk_says_what_to_redo_and_enrols_nothing(desk, later, eyes, advice):
    log_in(desk)
    page, seen = walk_past(desk, later, *(delivered("a", **eye) for eye in eyes))
    assert advice in page
    assert "Enrol these eyes" not in page
    post(desk, "/person/walk/confirm?id=a", walk=seen)
    assert desk.site.roster.get("a").eyes == ()


def test_a_pole_waits_for_one_person_at_a_time(desk):
    log_in(desk)
    post(desk, "/person/walk/start?id=a", pole="gate")
    assert "is waiting for a" in post(desk, "/person/walk/start?id=b", pole="gate").text
    post(desk, "/person/walk/cancel?id=a")
    assert "Waiting for them" in post(desk, "/person/walk/start?id=b", pole="gate").text

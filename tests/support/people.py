"""Drawn people, whose eyes look different each time and stay the same eyes."""

import functools
import secrets
from dataclasses import replace

import cv2
import numpy as np

from irispole.core.config import Config
from irispole.core.geometry import Circle
from irispole.protocol.sealed import DeliveredEye, DeliveredFrame, PrintCheck, SealedLensVerdict
from irispole.sources.images import png
from irispole.vision.fakes import FakeCheck
from irispole.wiring.profiles import DEFAULT
from irispole_models.data.camera import to_bytes
from irispole_models.data.infrared import set_eye
from irispole_models.data.lenses import draw_lens, wear
from irispole_sim.pc import Pc
from irispole_sim.synth.drawn_eye import draw_eye, draw_texture
from irispole_sim.synth.drawn_face import draw_face
from irispole_site.enrolment import Enroller
from irispole_site.roster import Details, save_details

SKIN = 160


def drawn_eye(person, side="left", look=0, radius_px=80):
    seed = list(f"{person} {side}".encode())
    texture = draw_texture(np.random.default_rng(seed))
    return draw_eye(np.random.default_rng([look, *seed]), texture, radius_px, SKIN)


def with_lens(eye):
    lens = draw_lens(np.random.default_rng(1), "marble")
    return wear(eye.image, lens, eye.iris_circle, eye.pupil_circle, eye.mask)


def drawn_face(person, look=0, scale=6):
    """The band round both eyes, with irises of about 140 px."""
    face = draw_face(np.random.default_rng(list(person.encode())), SKIN)
    image = cv2.resize(face.image, None, fx=scale, fy=scale).astype(np.float32)
    for side, box in zip(("right", "left"), face.irises, strict=True):
        eye, place = drawn_eye(person, side, look), Circle(*(scale * value for value in box.circle))
        set_eye(image, place, eye.image, eye.iris_circle)
    return to_bytes(image[round(place.y) - 500 : round(place.y) + 500, 90 * scale : -90 * scale])


def saved(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1])
    return path


def photo(folder, person, side="left", look=0):
    return saved(folder / f"{person}-{side}-{look}.png", drawn_eye(person, side, look).image)


@functools.cache
def examiner():
    return Pc(DEFAULT, Config()).examiner(enrolling=True)


@functools.cache
def capture(person, side="left", look=0, called=None):
    """As the real pipeline gives it, unchecked for fakes. `called` is the side that a table gives."""
    (found,) = replace(examiner(), fake_check=FakeCheck(None)).picture(
        f"{person}-{side}-{look}", drawn_eye(person, side, look).image, called or side
    )
    assert found.iris, found.refusal
    return found


def enroller(site):
    return Enroller(site.people(examiner().encoder), site.log, Config().recognition.false_accept_rate)


def enrol(site, person, name=None, card=None):
    captures = [capture(person, "left"), capture(person, "right")]
    assert not enroller(site).enrol(Details(person, name, card), captures, "test").refused


def delivered(person, side="left", look=3, passage="1", lens="clear", unfit=None):
    """As a pole sends it for an enrolment."""
    seen = capture(person, side, look)
    pattern = seen.iris.pattern
    images = {"pattern": pattern.pixels, "pattern_mask": pattern.mask, "iso_cropped": seen.picture}
    frame = DeliveredFrame(0, {}, {}, {"score": 50.0}, {k: png(image) for k, image in images.items()}, unfit)
    return DeliveredEye(
        id=secrets.token_hex(16),
        passage=passage,
        side=side,
        replayed=False,
        lens=SealedLensVerdict(lens),
        print=PrintCheck("clear"),
        frames=[frame],
        for_enrolment=True,
    )


def add_crowd(site, count):
    """People with names and cards, but no eyes."""
    with site.store.writing() as database:
        for number in range(count):
            save_details(database, Details(f"S{number:05}", f"Staff member {number}", f"9:{number}"))

"""Records are taken apart and packed here by the offsets of the published layout, not by the codec's own."""

import contextlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irispole.core.errors import UnreadableError
from irispole.core.geometry import Circle
from irispole.sources import iso_record
from irispole.sources.images import Encoding, images_below
from irispole.sources.stills import is_still_file, read_stills
from support.iso_records import JPEG_2000, LEFT, RAW, RIGHT, number, record, representation

PIXELS = np.random.default_rng(1).integers(0, 256, (48, 64), np.uint8)


def decoded(content):
    return iso_record.decode(np.frombuffer(content, np.uint8), "a.iso")


@pytest.mark.parametrize(("side", "code"), [("unknown", 0), ("right", 1), ("left", 2)])
def test_a_record_has_the_standards_layout(side, code):
    data = iso_record.encode(PIXELS, Circle(31.5, 23.5, 19.9), side)
    assert data[:16] == b"IIR\x00020\x00" + number(len(data), 4) + bytes([0, 1, 0, code > 0])
    assert data[16:35] == number(len(data) - 16, 4) + b"\xff" * 9 + bytes(6)
    assert data[35:52].hex(" ") == f"00 01 0{code} 03 0e 05 00 40 00 30 08 00 00 ff ff ff ff"
    assert data[52:64] == b"".join(number(value, 2) for value in (31, 32, 23, 24, 39, 40))
    assert data[64:72] == number(len(data) - 68, 4) + b"\x89PNG"
    assert np.array_equal(cv2.imdecode(np.frombuffer(data[68:], np.uint8), cv2.IMREAD_UNCHANGED), PIXELS)


LOSSLESS_JPEG_2000 = cv2.imencode(".jp2", PIXELS, [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])[1].tobytes()
WAYS = {
    "raw": representation(PIXELS, content=PIXELS.tobytes(), format_code=RAW),
    "raw, 12 bits": representation(
        PIXELS, content=(PIXELS.astype(int) * 16).astype(">u2").tobytes(), format_code=RAW, depth=12
    ),
    "JPEG 2000": representation(PIXELS, content=LOSSLESS_JPEG_2000, format_code=JPEG_2000),
    "colour, with scores": representation(np.dstack([PIXELS] * 3), depth=24, quality_blocks=2),
    "mirrored": representation(PIXELS[:, ::-1], properties=0b0110),
    "upside down": representation(PIXELS[::-1], properties=0b1001),
    "a wrong length": number(9, 4) + representation(PIXELS)[4:],
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_storing_an_eye_gives_the_same_pixels(way):
    (first, first_side), (second, second_side) = decoded(record(WAYS[way], representation(PIXELS.T, RIGHT)))
    assert (first_side, second_side) == ("left", "right")
    assert np.array_equal(first, PIXELS)
    assert np.array_equal(second, PIXELS.T)


GOOD = record(representation(PIXELS, LEFT))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD.replace(b"020\0", b"010\0"), "edition is of 2005"),
        (GOOD[:-1], "cut short"),
        (GOOD[:40], "cut short"),
        (record(), "states 0 images"),
        (record(representation(PIXELS, side=7)), "the eye 7"),
        (record(representation(PIXELS, content=b"")), "damaged"),
        (record(representation(PIXELS.T, content=GOOD[68:])), "not the 48x64 pixels that it states"),
    ],
)
def test_a_bad_record_is_named(content, message):
    with pytest.raises(UnreadableError, match=f"a.iso.*{message}"):
        decoded(content)


@given(st.sampled_from(sorted(WAYS)), st.dictionaries(st.integers(4, 90), st.integers(0, 255), max_size=4))
def test_any_damage_gives_pixels_or_a_message(way, changes):
    content = bytes(changes.get(offset, byte) for offset, byte in enumerate(record(WAYS[way])))
    with contextlib.suppress(UnreadableError):
        assert all(pixels.dtype == np.uint8 and pixels.ndim == 2 for pixels, _ in decoded(content))


def test_a_record_is_known_by_its_content_whatever_its_name(tmp_path):
    for name, content in {"a.iso": GOOD, "b.bin": GOOD, "disk.iso": bytes(99), "empty": b""}.items():
        (tmp_path / name).write_bytes(content)
    assert [path.name for path in images_below(tmp_path, is_still_file)] == ["a.iso", "b.bin"]
    assert [still[1:] for still in read_stills(tmp_path / "b.bin", Encoding())] == [("left", 1)]

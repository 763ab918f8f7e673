import itertools

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from irispole.core.config import Config, FilterSettings
from irispole.core.errors import UsageError
from irispole.core.geometry import Box, Window
from irispole.core.interfaces import LostFrame
from irispole.operate import status
from irispole.sources import compact
from irispole.sources.blocks import block
from irispole.sources.recording import Playback, Recording
from irispole.vision.detect import Candidate
from irispole.vision.following import Follower
from irispole.vision.stored_frame import StoredFrame
from irispole.wiring.profiles import DEFAULT, PROFILES

PIXELS = np.random.default_rng(0).integers(0, 256, (600, 1024), np.uint8)


def candidate(x=300, y=300):
    return Candidate(Box.around(x, y, 300, 150), Box.around(x, y, 120, 120), 0.9)


def encoded(index=0, stream="a", candidates=(), **options):
    return compact.encode(
        stream, StoredFrame.of(PIXELS, index, index / 47), list(candidates), DEFAULT.stages.cut, **options
    )


def played(path, content):
    path.write_bytes(content)
    return [f.reason if isinstance(f, LostFrame) else f.index for f in Recording(path, Playback())]


@given(st.floats(0, 1023), st.floats(0, 599), st.sampled_from(list(PROFILES.values())))
def test_a_recorded_eye_gives_the_crop_that_the_whole_frame_gave(x, y, profile):
    whole, cut, seen = StoredFrame.of(PIXELS), profile.stages.cut, candidate(x, y)
    back = compact.decode(compact.encode("", whole, [seen], cut))
    assert back.candidates == [seen]
    assert np.array_equal(*(cut(frame, seen.eye_box, seen.iris_box).pixels for frame in (whole, back.frame)))
    assert all(edge % 16 == 0 or edge == 600 for edge in back.frame.patches[0][0])


def test_weak_candidates_are_kept_and_what_was_not_is_a_reason():
    frame = compact.decode(
        encoded(candidates=[Candidate(candidate().eye_box, None, 0.2, "eye_without_iris")])
    ).frame
    follower = Follower(DEFAULT.stages, None, Config(filter=FilterSettings(enabled=False)))
    followed = follower.follow(frame, [candidate(300), candidate(800)])
    assert [found.rejected for found in followed.candidates] == [None, "not_recorded"]
    assert np.array_equal(compact.decode(encoded(whole=True)).frame.crop(Window(0, 0, 1024, 600)), PIXELS)


@given(st.floats(0.01, 1), st.sampled_from([b"", bytes(8)]))
def test_a_file_cut_off_anywhere_plays_its_whole_blocks(tmp_path_factory, share, zeros):
    body = b"".join(block(encoded(index)) for index in range(3))
    frames = played(
        tmp_path_factory.mktemp("cut") / "walk", compact.MAGIC + body[: int(share * len(body))] + zeros
    )
    whole = int(share * len(body)) // (len(body) // 3)
    clean = not zeros and int(share * len(body)) % (len(body) // 3) == 0
    assert frames == [*range(whole), *["unreadable"] * (not clean)]


def small_blocks(stream="a", first=70, count=8):
    frames = (StoredFrame.of(PIXELS[:16, :16], index, index / 47) for index in range(first, first + count))
    return [block(compact.encode(stream, frame, [], DEFAULT.stages.cut)) for frame in frames]


def test_a_flipped_bit_in_any_length_loses_nothing(tmp_path):
    for number, bit in itertools.product((0, 3, 7), range(32)):
        blocks = [bytearray(each) for each in small_blocks()]
        blocks[number][bit // 8] ^= 1 << bit % 8
        assert played(tmp_path / "walk", compact.MAGIC + b"".join(blocks)) == list(range(8))


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 1500), st.binary(min_size=1, max_size=700) | st.integers(1, 700).map(bytes))
def test_damage_costs_only_the_frames_that_it_touches_and_each_is_counted(tmp_path_factory, start, junk):
    blocks = small_blocks(compact.CONVERTED, 0)
    content = bytearray(compact.MAGIC + b"".join(blocks))
    content[start : start + len(junk)] = junk
    assume(not content.startswith(b"irispole recording ") or content.startswith(compact.MAGIC))
    frames = played(tmp_path_factory.mktemp("hurt") / "walk.irisrec", content)
    assert len(frames) == 8
    for index, (frame, written) in enumerate(zip(frames, blocks, strict=True)):
        assert frame == index if written in content else frame in (index, "unreadable")


def test_damage_at_either_end_counts_the_frames_that_can_be_made_out(tmp_path):
    blocks = [each if 2 <= n < 5 else each[:-9] + b"!" + each[-8:] for n, each in enumerate(small_blocks())]
    frames = played(tmp_path / "walk", compact.MAGIC + b"".join(blocks))
    assert frames == ["unreadable"] * 2 + [2, 3, 4] + ["unreadable"] * 3


def test_gaps_damage_and_restarts_are_all_accounted_for(tmp_path):
    blocks = [block(encoded(*where)) for where in ((70,), (72,), (73,), (74,), (0, "b"))]
    blocks[2] = blocks[2][:-1] + b"!"
    assert played(tmp_path / "walk", compact.MAGIC + b"".join(blocks)) == [
        0,
        "not_recorded",
        2,
        "unreadable",
        4,
        5,
    ]
    *_, before, after = Recording(tmp_path / "walk", Playback())
    assert after.time_s - before.time_s == pytest.approx(10)


def test_a_newer_recording_asks_for_an_upgrade(tmp_path):
    with pytest.raises(UsageError, match="newer irispole"):
        played(tmp_path / "walk", b"irispole recording 2\n")


def test_the_temperature_is_the_hottest_of_the_chips_own_sensors(tmp_path, monkeypatch):
    monkeypatch.setattr(status, "SENSORS", tmp_path)
    assert status.temperature_c() is None
    for device, name, raw in (("0", "xilinx-ams", 44000), ("1", "xilinx-ams", 45000), ("2", "other", 60000)):
        (tmp_path / device).mkdir()
        for file, value in (
            ("name", name),
            ("in_temp7_raw", raw),
            ("in_temp7_offset", -36000),
            ("in_temp7_scale", 8),
        ):
            (tmp_path / device / file).write_text(f"{value}\n")
    assert status.temperature_c() == 72

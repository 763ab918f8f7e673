import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from irispole.core.errors import UnreadableError, UsageError
from irispole.core.interfaces import LostFrame
from irispole.sources.images import Encoding, read_image
from irispole.sources.recording import Playback, Recording

PIXELS = np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)


def save(path, pixels):
    path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1].tobytes())
    return path


@pytest.mark.parametrize(
    ("name", "pixels", "bit_depth"),
    [
        ("a.pgm", PIXELS, None),
        ("é b.BMP", PIXELS, None),
        ("colour.png", np.dstack([PIXELS] * 3), None),
        ("alpha.png", np.dstack([PIXELS] * 3 + [np.full_like(PIXELS, 255)]), None),
        ("16.tiff", PIXELS.astype(np.uint16) * 257, None),
        ("12.png", PIXELS.astype(np.uint16) << 4, 12),
        ("10.pgm", PIXELS.astype(np.uint16) << 2, 10),
    ],
)
def test_the_same_pixels_read_the_same(tmp_path, name, pixels, bit_depth):
    assert np.array_equal(read_image(save(tmp_path / name, pixels), Encoding(bit_depth)), PIXELS)


def test_a_doubtful_or_wrong_bit_depth_is_named(tmp_path):
    path = save(tmp_path / "12.png", PIXELS.astype(np.uint16) << 4)
    with pytest.raises(UnreadableError, match="with --bit-depth"):
        read_image(path)
    with pytest.raises(UnreadableError, match="too large for --bit-depth 10"):
        read_image(path, Encoding(10))


@pytest.mark.parametrize(("white", "shift"), [(255, 0), (1023, 2), (4095, 4)])
def test_a_pgm_header_may_hold_comments_and_states_the_depth(tmp_path, white, shift):
    body = (PIXELS.astype(int) << shift).astype(">u2" if shift else "u1").tobytes()
    (tmp_path / "a.pgm").write_bytes(b"P5\n# from a camera\n64 48\n%d\n" % white + body)
    assert np.array_equal(read_image(tmp_path / "a.pgm"), PIXELS)


def test_a_bright_frame_settles_the_depth_of_the_dark_ones(tmp_path):
    save(tmp_path / "0.png", (PIXELS >> 5).astype(np.uint16) << 8)
    with pytest.raises(UsageError, match="with --bit-depth"):
        Recording(tmp_path, Playback())
    save(tmp_path / "1.png", PIXELS.astype(np.uint16) << 8)
    assert np.array_equal([frame.pixels for frame in Recording(tmp_path, Playback())], [PIXELS >> 5, PIXELS])


@pytest.mark.parametrize("bits", [8, 12])
def test_raw_frames_play_from_a_folder_or_from_one_file(tmp_path, bits):
    frames = np.array([np.roll(PIXELS, number) for number in range(3)])
    stored = (frames.astype(int) << bits - 8).astype("u1" if bits == 8 else "<u2")
    (tmp_path / "folder").mkdir()
    for number, pixels in enumerate(stored):
        pixels.tofile(tmp_path / f"folder/{number}.RAW")
    stored.tofile(tmp_path / "stack.raw")
    for path in (tmp_path / "folder", tmp_path / "stack.raw"):
        played = Recording(path, Playback(encoding=Encoding(bits, (64, 48))))
        assert np.array_equal([frame.pixels for frame in played], frames)
        with pytest.raises(UsageError, match="--raw-size"):
            Recording(path, Playback())
    with pytest.raises(UsageError, match="one or two bytes"):
        Recording(tmp_path / "stack.raw", Playback(encoding=Encoding(None, (64, 48))))
    with pytest.raises(UsageError, match="left over"):
        Recording(tmp_path / "stack.raw", Playback(encoding=Encoding(bits, (64, 50))))
    with pytest.raises(UnreadableError, match="not 64x50 pixels"):
        read_image(tmp_path / "folder/0.RAW", Encoding(bits, (64, 50)))


def test_one_frame_in_two_formats_is_refused(tmp_path):
    save(tmp_path / "1.png", PIXELS)
    save(tmp_path / "1.jpg", PIXELS)
    with pytest.raises(UsageError, match=r"1\.jpg and 1\.png"):
        Recording(tmp_path, Playback())


@pytest.mark.parametrize("suffix", [".pgm", ".png", ".bmp", ".jpg", ".tif"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_file_that_was_cut_short_is_named(tmp_path, suffix, share):
    path = save(tmp_path / f"cut{suffix}", PIXELS)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UnreadableError, match=f"cut{suffix}"):
        read_image(path)


def test_a_folder_plays_in_natural_order_without_strays(tmp_path):
    for number in (10, 9, 100, 1):
        save(tmp_path / f"f{number}.png", np.full((16, 16), number, np.uint8))
    for stray in ("Thumbs.db", "._f1.png", "f20.png"):
        (tmp_path / stray).write_text("no image")
    frames = list(Recording(tmp_path, Playback(slice(1, None), fps=10)))
    seen = [f.reason if isinstance(f, LostFrame) else f.thumbnail[0, 0] for f in frames]
    assert seen == [9, 10, "unreadable", 100]
    assert [(frame.index, frame.time_s) for frame in frames] == [(1, 0.1), (2, 0.2), (3, 0.3), (4, 0.4)]


def test_a_pole_has_no_video_library_and_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "irispole.sources.video", raising=False)
    (tmp_path / "walk.mp4").write_bytes(bytes(99))
    with pytest.raises(UsageError, match="without the library av; on a PC, 'irispole record'"):
        Recording(tmp_path / "walk.mp4", Playback())


@pytest.mark.parametrize(("kind", "channels"), [("P2", 1), ("P3", 3)])
def test_a_pgm_or_ppm_in_ascii_states_its_depth_too(tmp_path, kind, channels):
    levels = np.repeat(PIXELS.astype(int) * 4 + 3, channels)
    (tmp_path / "a.pgm").write_text(f"{kind}\n# ten bits\n64 48\n1023\n{' '.join(map(str, levels))}\n")
    assert np.array_equal(read_image(tmp_path / "a.pgm"), PIXELS)


def test_in_real_time_a_late_reader_loses_frames_and_learns_which(tmp_path, monkeypatch):
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    clock.sleep = lambda seconds: setattr(clock, "now_s", clock.now_s + seconds)
    monkeypatch.setattr("irispole.sources.recording.time", clock)
    for number in range(30):
        save(tmp_path / f"{number}.pgm", PIXELS)
    frames = []
    for frame in Recording(tmp_path, Playback(fps=100, realtime=True)):
        clock.now_s += 0.155 * (frame.index == 0)
        frames.append(frame)
    assert [frame.index for frame in frames] == list(range(30))
    assert [frame.index for frame in frames if hasattr(frame, "reason")] == list(range(1, 13))
    assert frames[1].reason == "dropped"


@pytest.mark.parametrize(
    ("name", "frames", "message"),
    [
        ("nowhere", slice(None), "no recording"),
        ("empty", slice(None), "no images"),
        ("a.png", slice(None), "one image"),
        ("notes.txt", slice(None), "not a video"),
        (".", slice(5, None), "selects nothing"),
    ],
)
def test_what_is_no_recording_is_refused_at_once(tmp_path, name, frames, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("words")
    save(tmp_path / "a.png", PIXELS)
    with pytest.raises(UsageError, match=message):
        Recording(tmp_path / name, Playback(frames))

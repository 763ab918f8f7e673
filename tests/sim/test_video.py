"""Videos as cameras and editors write them."""

import re
from fractions import Fraction

import av
import numpy as np
import pytest

from irispole.core.errors import UsageError
from irispole.core.interfaces import LostFrame
from irispole.sources.recording import Playback, Recording
from support.command import irispole, lines

FPS = 47
LOSSLESS_H264 = {"qp": "0", "g": "10"}
RAMP = np.tile(np.arange(256, dtype=np.uint8), (32, 1))
NOISE = np.random.default_rng(1).integers(0, 256, (48, 64), np.uint8)


def write(path, ticks, codec="libx264", pixels=NOISE, sound_s=0, rotation=0, **options):
    """A frame at each tick of 1/47 s, with `pixels` rolled by the tick as its luma."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, FPS, options=LOSSLESS_H264 if codec == "libx264" else {})
        stream.codec_context.height, stream.codec_context.width = pixels.shape
        if rotation:
            stream.set_display_rotation(rotation)
        if sound_s:
            sound = container.add_stream("pcm_s16le", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence))
        for tick in ticks:
            planes = np.vstack([np.roll(pixels, tick), np.full_like(pixels[::2], 128)])
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, frame.time_base = tick, Fraction(1, FPS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def played(path, **playback):
    frames = list(Recording(path, Playback(**playback)))
    assert [frame.detail for frame in frames if isinstance(frame, LostFrame)] == []
    return frames


def assert_shows(frames, ticks):
    assert [frame.time_s for frame in frames] == pytest.approx([tick / FPS for tick in ticks], abs=1e-3)
    assert all(np.array_equal(f.pixels, np.roll(NOISE, tick)) for f, tick in zip(frames, ticks, strict=True))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "bare.h264"])
def test_a_video_plays_at_its_own_rate(tmp_path, name):
    assert_shows(played(write(tmp_path / name, range(20))), range(20))
    assert_shows(played(tmp_path / name, frames=slice(12, 14)), [12, 13])
    assert played(tmp_path / name, fps=10)[3].time_s == 0.3


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "bare.m1v"])
def test_frames_that_are_stored_out_of_order_are_timed_in_order(tmp_path, name):
    path = tmp_path / name
    with av.open(str(path), "w") as container:
        codec = "mpeg1video" if name == "bare.m1v" else "libx264"
        stream = container.add_stream(codec, 50, width=64, height=48, options={"bf": "3", "b_strategy": "0"})
        for _ in range(20):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(NOISE, "gray")))
        container.mux(stream.encode())
    assert np.diff([frame.time_s for frame in played(path)]) == pytest.approx([0.02] * 19)


def test_sound_that_outlasts_the_pictures_loses_none(tmp_path):
    assert_shows(played(write(tmp_path / "a.mkv", range(20), sound_s=2)), range(20))


def test_frames_that_a_trim_hid_are_not_missed(tmp_path):
    assert_shows(played(write(tmp_path / "a.mp4", range(-5, 15))), range(15))


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_a_gap_keeps_its_time_in_a_replay(tmp_path, name):
    ticks = [*range(15), *range(64, 79)]
    irispole("replay", write(tmp_path / name, ticks, "ffv1"), "--out", tmp_path / "out")
    times = [line["time_s"] for line in lines(tmp_path / "out/frames.jsonl")]
    assert times == pytest.approx([tick / FPS for tick in ticks], abs=1e-3)


def test_joined_streams_keep_their_sizes_and_time_goes_on(tmp_path):
    small = write(tmp_path / "small.ts", range(100, 110))
    large = write(tmp_path / "large.ts", [*range(10), 57], pixels=np.tile(NOISE, (2, 2)))
    (tmp_path / "both.ts").write_bytes(small.read_bytes() + large.read_bytes())
    frames = played(tmp_path / "both.ts")
    assert [frame.shape for frame in frames] == [(48, 64)] * 10 + [(96, 128)] * 11
    assert np.diff([frame.time_s for frame in frames]) * FPS == pytest.approx([1] * 19 + [48], abs=0.01)


NEUTRAL = np.full_like(RAMP, 128)
DEEP = RAMP.astype("<u2")
LAYOUTS = {
    "gray": [RAMP],
    "nv12": [RAMP, NEUTRAL[::2]],
    "yuv444p": [RAMP, NEUTRAL, NEUTRAL],
    "yuyv422": [np.dstack([RAMP, NEUTRAL])],
    "uyvy422": [np.dstack([NEUTRAL, RAMP])],
    "bgr24": [np.dstack([RAMP] * 3)],
    "gray12le": [DEEP << 4 | 15],
    "gray16le": [DEEP << 8],
    "yuv444p10le": [DEEP << 2 | 3, DEEP * 0 + 512, DEEP * 0 + 512],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_luma_is_never_scaled(tmp_path, layout):
    path = tmp_path / ("a.avi" if layout in ("nv12", "yuyv422") else "a.nut")
    with av.open(str(path), "w") as container:
        stream = container.add_stream("rawvideo", FPS, width=256, height=32, pix_fmt=layout)
        frame = av.VideoFrame(256, 32, layout)
        for plane, pixels in zip(frame.planes, LAYOUTS[layout], strict=True):
            plane.update(pixels.tobytes())
        container.mux(stream.encode(frame))
    assert np.array_equal(played(path)[0].pixels, RAMP)


def test_a_phone_held_upright_gives_upright_frames(tmp_path):
    (frame,) = played(write(tmp_path / "a.mp4", [0], rotation=-90))
    assert np.array_equal(frame.pixels, NOISE[::-1].T)  # a quarter turn clockwise


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_video_that_was_cut_short_says_so(tmp_path, name):
    path = write(tmp_path / name, range(20), "ffv1", **({"movflags": "faststart"} if "mp4" in name else {}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = list(Recording(path, Playback()))
    assert_shows(frames[:8], range(8))
    assert re.search(r"of the 0\.4\d s that it states", frames[-1].detail)


def test_damage_in_the_middle_is_named_and_the_rest_is_played(tmp_path):
    path = write(tmp_path / "a.mp4", range(30))
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    path.write_bytes(content)
    frames = list(Recording(path, Playback()))
    assert any(isinstance(frame, LostFrame) and frame.reason == "unreadable" for frame in frames)
    assert_shows(frames[:10] + frames[-5:], [*range(10), *range(25, 30)])


@pytest.mark.parametrize("name", ["notes.txt", "a.mp4"])
def test_what_is_no_video_is_refused(tmp_path, name):
    (tmp_path / name).write_text("words\n" * 999)
    with pytest.raises(UsageError, match="not a video"):
        Recording(tmp_path / name, Playback())

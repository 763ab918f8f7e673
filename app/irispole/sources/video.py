"""Video files through PyAV, with their own timestamps and unscaled luma. The pole's image lacks PyAV."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.video.reformatter import ColorRange

from irispole.core.errors import UnreadableError, UsageError
from irispole.core.geometry import Ints
from irispole.core.sensor_settings import SENSOR_FPS
from irispole.sources.pictures import Picture, Reel

_STATE_THEIR_END = {"avi", "matroska", "mov"}  # other formats' durations are measured or guessed
_END_TOLERANCE_FRAMES = 2.5
_RESTART_S = 1.0  # timestamps that go back by more belong to a second recording, joined to the first


def open_video(path: Path) -> Reel:
    with _opened(path) as container:
        stream = container.streams.video[0]
        fps = float(stream.guessed_rate or SENSOR_FPS)
        return Reel(max(stream.frames, 0), partial(_pictures, path, fps), fps)


def _opened(path: Path) -> InputContainer:
    try:
        container = av.open(str(path.resolve()))
    except av.FFmpegError as error:
        raise UsageError(f"{path} is not a video that can be read: {error.strerror}") from None
    streams = container.streams.video
    if not streams or not streams[0].codec_context or container.format.name == "tty":  # FFmpeg can draw text
        container.close()
        raise UsageError(f"{path} is not a video that can be read")
    return container


def _pictures(path: Path, fps: float, wanted: slice) -> Iterator[Picture]:
    """From the start, since seeking is not exact in every codec."""
    with _opened(path) as container:
        frames = enumerate(_timed(container, fps))
        for index, (frame, time_s) in itertools.islice(frames, wanted.start, wanted.stop, wanted.step):
            name = f"{path}, frame {index}"
            yield Picture(index, name, partial(_pixels, frame, name), time_s)


def _decoded(container: InputContainer, fps: float) -> Iterator[av.VideoFrame | str]:
    """Each frame, or why it is lost."""
    stream = container.streams.video[0]
    stream.codec_context.thread_type = "AUTO"
    end_s, has_begun = 0.0, False
    try:
        for packet in container.demux():
            source, ticks = packet.stream, packet.dts if packet.pts is None else packet.pts
            if ticks is not None and source and source.type != "data":  # the sound may outlast the pictures
                end_s = max(end_s, float((ticks + (packet.duration or 0)) * packet.time_base))
            if source is not stream:
                continue
            has_begun = has_begun or packet.is_keyframe
            try:
                yield from stream.decode(packet)
            except av.FFmpegError as error:
                if has_begun:  # a capture of a live stream starts between key frames
                    yield f"cannot be decoded: {error.strerror}"
    except av.FFmpegError as error:
        yield f"the rest of the file cannot be read: {error.strerror}"
        return
    stated_s = _stated_end_s(container)
    if end_s < stated_s - _END_TOLERANCE_FRAMES / fps:
        yield f"the file ends at {end_s:.2f} s, of the {stated_s:.2f} s that it states"


def _stated_end_s(container: InputContainer) -> float:
    """Frames are no measure: a trimmed file counts those that it hides."""
    stream, kind = container.streams.video[0], container.format.name.split(",")[0]
    if kind == "avi" and stream.time_base:  # FFmpeg shortens its duration to suit a file that was cut
        return float(stream.frames * stream.time_base)
    return (container.duration or 0) / av.time_base if kind in _STATE_THEIR_END else 0


def _timed(container: InputContainer, fps: float) -> Iterator[tuple[av.VideoFrame | str, float]]:
    """Time never goes back. A frame with no usable timestamp follows the last at the video's rate."""
    is_avi = container.format.name == "avi"  # it has only slots from zero, in the order of decoding
    is_bare = container.format.flags & Flags.no_timestamps.value  # FFmpeg would guess them
    tick_s = float(container.streams.video[0].time_base or 0)
    last_s, offset_s = -math.inf, 0.0
    for index, frame in enumerate(_decoded(container, fps)):
        ticks = None if isinstance(frame, str) or is_bare else frame.dts if is_avi else frame.pts
        time_s = next_s = last_s + 1 / fps if index else 0.0
        if ticks is not None:
            if (is_avi and not index) or ticks * tick_s + offset_s < last_s - _RESTART_S:
                offset_s = next_s - ticks * tick_s
            time_s = ticks * tick_s + offset_s
        last_s = time_s if time_s > last_s else next_s
        yield frame, last_s


def _pixels(frame: av.VideoFrame | str, name: str) -> Ints:
    if isinstance(frame, str):
        raise UnreadableError(f"{name}: {frame}")
    if frame.is_corrupt:
        raise UnreadableError(f"{name}: damaged")
    try:
        pixels = _luma_or_colour(frame)
    except av.FFmpegError:
        raise UnreadableError(f"{name}: its pixel format, {frame.format.name}, cannot be read") from None
    quarter_turns = round(frame.rotation / 90)  # a phone stores its frames as its sensor lay
    return np.ascontiguousarray(np.rot90(pixels, quarter_turns))


def _luma_or_colour(frame: av.VideoFrame) -> Ints:
    """Going by way of colour would be slower, drop low bits, and clip what is outside the video range."""
    layout = frame.format
    if layout.is_rgb or layout.has_palette or layout.is_bayer:
        return frame.to_ndarray(format="bgr24")
    bits = layout.components[0].bits
    if bits == 8 and (layout.is_planar or layout.name == "gray"):
        plane = frame.planes[0]
        rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]  # type: ignore[call-overload]
        return rows if plane.line_size > 0 else rows[::-1]
    grey = "gray" if bits <= 8 else "gray16le"
    luma = frame.reformat(format=grey, src_color_range=ColorRange.JPEG, dst_color_range=ColorRange.JPEG)
    levels: Ints = luma.to_ndarray()
    # Sixteen bits may be a camera's ten or twelve, which only the whole recording can show.
    return (levels >> 8).astype(np.uint8) if 8 < bits < 16 else levels

"""Checks that frames reach memory whole and on time."""

from __future__ import annotations

from itertools import islice

import numpy as np

from irispole.core.geometry import Gray, Window
from irispole.hardware.grabber import SHRINK, GrabbedFrame, Grabber
from irispole.vision.resample import box_filter


def expected_pattern(shape: tuple[int, int], index: int) -> Gray:
    """Frame `index` of the test pattern, as vivado/rtl/pattern_generator.v draws it."""
    rows, columns = np.arange(shape[0])[:, None], np.arange(shape[1])
    level = (index + 3 * rows + (rows >> 8)).astype(np.uint8) + (columns >> 4).astype(np.uint8)
    pixels: Gray = level ^ (columns & 15).astype(np.uint8)
    return pixels


def check_capture(grabber: Grabber, count: int, test_pattern: bool) -> tuple[list[str], list[str]]:
    """Takes `count` frames. Returns what was seen, and what was wrong with it."""
    lines = []
    if not test_pattern:
        for lane, eye in enumerate(grabber.lane_margins()):
            lines.append(f"lane {lane:2}: steady over {eye.width_taps} taps, sampled at tap {eye.delay_taps}")

    frames = (frame for frame in grabber if isinstance(frame, GrabbedFrame))
    first = last = next(frames)
    for frame in islice(frames, count - 1):
        last.release()
        last = frame
    counted = ", ".join(f"{name} {n}" for name, n in grabber.counters().items())

    # A whole frame takes longer to check than the next takes to arrive, so only the last is read.
    height, width = last.shape
    pixels = last.crop(Window(0, 0, width, height))
    last.release()
    fps = (count - 1) / (last.time_s - first.time_s)
    lines.append(f"{count} frames of {width}x{height} at {fps:.1f} fps, mean level {pixels.mean():.0f}")
    lines.append(f"the fabric counted: {counted}")

    problems = []
    if lost := last.index + 1 - count:
        problems.append(f"{lost} of {last.index + 1} frames were lost")
    if not np.array_equal(last.thumbnail, box_filter(pixels, SHRINK)):
        problems.append("the thumbnail does not match its frame")
    if test_pattern and (wrong := np.count_nonzero(pixels != expected_pattern(last.shape, last.index))):
        problems.append(f"{wrong} of the test pattern's pixels are wrong")
    return lines, problems

"""The people in a replay who were never in focus, and of whom doord therefore never heard."""

from __future__ import annotations

from collections import defaultdict

from irispole.results.reader import Results

_LEAST_FRAMES = 12  # a shorter track may be a flicker, or the tail of someone else's


def never_in_focus(results: Results) -> list[tuple[str, int]]:
    """The source and passage of each. A track that shared a frame with a sharp one may be that person's."""
    sharp = {eye.tracked_as for eye in results.eyes()}
    lines: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
    for number, line in enumerate(results.frames()):
        for candidate in line.candidates:
            if candidate.passage is not None:
                lines[line.source, candidate.passage].add(number)
    taken = {number for (_, passage), numbers in lines.items() if passage in sharp for number in numbers}
    people = []
    for track, numbers in lines.items():
        if len(numbers) >= _LEAST_FRAMES and taken.isdisjoint(numbers):
            people.append(track)
            taken |= numbers
    return people

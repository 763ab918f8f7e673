"""Searching a large site: how long it takes, and what its first pass loses."""

import functools
import os
import subprocess
import time
from pathlib import Path

import numpy as np

from irispole.matching import strangers
from irispole.matching.comparison import distances
from irispole.matching.decision import decide
from irispole.matching.gallery import Gallery, Sample
from irispole_sim.commands.common import open_pc
from irispole_sim.evaluate.text import percent
from irispole_sim.synth.drawn_people import draw_pattern, drawn_people

PEOPLE = 10_000
MOST_PAIRS = 1000


@functools.cache
def crowd():
    return drawn_people(open_pc().encoder(), PEOPLE)


def open_iris(patterns, scratch):
    """The distances of every pair, and the seconds that its matcher takes for one."""
    np.save(path := scratch / "patterns.npy", [(pattern.pixels, pattern.mask) for pattern in patterns])
    command = [os.environ["OPEN_IRIS_PYTHON"], "-I", Path(__file__).with_name("open_iris_matcher.py"), path]
    pair_s = float(subprocess.check_output(command))
    return np.load(scratch / "distances.npy"), pair_s


def shortlist(pictures):
    """Of the pairs that a full comparison would accept among so many, those that the search never reaches."""
    encoder, gallery = pictures.pc.encoder(), Gallery(crowd())
    limit = strangers.distance_limit(
        pictures.pc.config.recognition.false_accept_rate / (2 * gallery.templates)
    )
    pairs = np.argwhere(pictures.genuine & (pictures.ours <= limit))
    pairs, lost = np.random.default_rng(0).permutation(pairs)[:MOST_PAIRS], 0
    for pair in pairs:
        enrolled, probe = (encoder.encode(pictures.patterns[number]) for number in pair)
        gallery.put("sought", [Sample("unknown", enrolled)])
        lost += "sought" not in gallery.search([probe])
    return {"Matches of one hard image against one that the first pass loses": percent(lost, len(pairs))}


def speed(pc, scratch):
    encoder, rng, rate = pc.encoder(), np.random.default_rng(1), pc.config.recognition.false_accept_rate
    patterns = [draw_pattern(rng) for _ in range(20)]
    peer_s = open_iris(patterns, scratch)[1]
    templates = [sample.template for eyes in crowd().values() for sample in eyes]
    full_s = _median_s(lambda: distances(templates[:1], templates[:2000])) / 2000

    gallery = Gallery(crowd())
    walker = crowd()["drawn 7"] * pc.config.passage.best_frames
    assert decide(gallery, walker, rate).person == "drawn 7"
    search_s = _median_s(lambda: decide(gallery, walker, rate))
    searched_s = search_s / (2 * gallery.templates)
    return {
        "Encoding a pattern": f"{1e3 * _median_s(lambda: encoder.encode(patterns[0])):.1f} ms",
        "A comparison by open-iris's matcher": f"{1e6 * peer_s:.0f} µs",
        "A comparison in a search": f"{1e6 * searched_s:.1f} µs, {peer_s / searched_s:.0f} times as fast",
        "A comparison in full": f"{1e6 * full_s:.1f} µs, {peer_s / full_s:.0f} times as fast",
        "Deciding among 10,000 people, from two frames of each eye": f"{1e3 * search_s:.0f} ms",
    }


def _median_s(work, times=11):
    def timed():
        start_s = time.perf_counter()
        work()
        return time.perf_counter() - start_s

    return float(np.median([timed() for _ in range(times)]))

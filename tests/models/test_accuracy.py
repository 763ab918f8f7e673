"""Floors on the validation splits. The test splits are for docs/accuracy.md alone."""

import re

from irispole.matching.comparison import distances
from irispole.matching.strangers import distance_limit
from irispole_models.data.eyes import load_eyes
from irispole_sim.commands.common import open_pc
from irispole_sim.evaluate.recognition import Trials
from irispole_sim.synth.hard_set import hard_variants
from support.command import irispole


def first_row(*arguments):
    return irispole("evaluate", *arguments, "--split=val").stdout.splitlines()[2].split("|")[2:]


def test_the_segmenter_and_matcher_on_unseen_subjects(data, tmp_path):
    _, dice, failures, rate, _ = first_row("eyes", data / "iitd", "--det", tmp_path / "det.svg")
    assert float(dice) > 0.97
    assert re.search(r"\([01] of 110\)", failures)  # one eye is half shut
    assert float(rate.split("%")[0]) < 0.5
    assert "False match rate" in (tmp_path / "det.svg").read_text()


def test_the_segmenter_on_dark_images(data):
    assert float(first_row("eyes", data / "itmo")[1]) > 0.88


def test_the_detector_on_unseen_faces_and_scenes(data):
    printed = irispole("evaluate", "faces", data / "faces", "--split=val", "--variants=100").stdout
    assert all(float(recall) > 93 for recall in re.findall(r"([\d.]+)%", printed))
    assert re.search(r"no face *\| 22 *\| - *\| 0 ", printed)


def test_a_full_size_walk_by_of_real_eyes(data):
    options = "--faces", data / "faces", "--eyes", data / "iitd", "--split=val", "--count=1"
    printed = irispole("evaluate", "walkbys", *options).stdout
    assert printed.count("100.0%") == 4
    assert "seed" not in printed


def test_the_matcher_on_hard_variants_and_strangers_within_their_stated_chance(data):
    pc = open_pc()
    segmenter, encoder = pc.still_segmenter(), pc.encoder()
    entries = [
        entry for entry in load_eyes(data / "utiris") if int(entry.subject) % 4 == 2
    ]  # the tuning half
    found = [(each.source, segmenter.analyse(each.image)) for each in hard_variants(segmenter, entries, 1, 7)]
    kept = [(entry, encoder.encode(eye.pattern)) for entry, eye in found if eye and eye.pattern]
    assert len(kept) > 0.97 * len(entries)
    entries, templates = zip(*kept, strict=True)
    trials = Trials.of(
        distances(templates, templates), [e.subject for e in entries], [e.eye for e in entries]
    )
    own, others = trials.distances[trials.genuine == 1], trials.distances[trials.genuine == 0]
    assert (own > distance_limit(1e-5)).mean() < 0.06
    for chance in (1e-2, 1e-3, 1e-4):
        assert (others <= distance_limit(chance)).mean() < chance

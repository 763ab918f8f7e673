"""python -m bench.recognition DATA [NAME...] [--page FILE]: the figures of docs/recognition.md."""

import csv
import subprocess
import tempfile
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

import click
import numpy as np

from bench import search
from bench.page import publish
from bench.released_matcher import Coder
from irispole.matching import strangers
from irispole.matching.comparison import distances
from irispole.sources.images import png, read_image
from irispole_models.data.eyes import load_eyes
from irispole_sim.commands.common import open_pc
from irispole_sim.evaluate.text import percent
from irispole_sim.parallel import in_order
from irispole_sim.synth.hard_set import hard_variants
from support.command import COMMAND, lines

VARIANTS = 3  # of each image
SEED = 1  # tuning used another
FALSE_MATCH_RATES = {"1 in 10,000": 1e-4, "1 in 100,000": 1e-5}
SIDES = {"L": "left", "R": "right"}


class Pictures:
    """Images with their sources, and what each matcher makes of them."""

    def __init__(self, pc, scratch, entries, images):
        self.pc, self.scratch, self.entries, self.images = pc, scratch, entries, images
        subject, eye, source = np.array([(e.subject, e.eye, str(e.image)) for e in entries]).T
        once = np.triu(np.ones((len(entries),) * 2, bool), 1)
        self.strangers = once & (subject[:, None] != subject)
        self.genuine = once & ~self.strangers & (eye[:, None] == eye) & (source[:, None] != source)

    @cached_property
    def patterns(self):
        """By the image's number, for those that give one."""
        segmenter = self.pc.still_segmenter()
        found = in_order(lambda image: (eye := segmenter.analyse(image)) and eye.pattern, self.images)
        return {number: pattern for number, pattern in enumerate(found) if pattern}

    @cached_property
    def ours(self):
        encoder = self.pc.encoder()
        templates = list(map(encoder.encode, self.patterns.values()))
        return self._of_every_image(list(in_order(lambda probe: distances([probe], templates)[0], templates)))

    @cached_property
    def released(self):
        codes = list(map(Coder().encode, self.patterns.values()))
        return self._of_every_image(Coder().distances(codes, codes))

    @cached_property
    def open_iris(self):
        return self._of_every_image(search.open_iris(self.patterns.values(), self.scratch)[0])

    def _of_every_image(self, found):
        """An image with no pattern matches nothing, so each of its genuine pairs is a miss."""
        every = np.full(self.genuine.shape, np.inf)
        every[np.ix_(*[list(self.patterns)] * 2)] = found
        return every

    def missed(self, every, false_match_rate):
        ranked = np.sort(every[self.strangers])
        first_refused = ranked[int(false_match_rate * len(ranked))]
        return np.mean(every[self.genuine] >= first_refused)


class Sets:
    def __init__(self, data, scratch):
        self.pc, self.data, self.scratch = open_pc(), data, scratch

    @cached_property
    def by_name(self):
        """Of UTIRIS, only the half that nothing was tuned on."""
        unseen = [entry for entry in load_eyes(self.data / "utiris") if int(entry.subject) % 4 == 0]
        validation = [entry for entry in load_eyes(self.data / "iitd") if entry.split == "val"]
        sets = {
            "UTIRIS": Pictures(self.pc, self.scratch, unseen, [read_image(entry.image) for entry in unseen])
        }
        for name, entries in {"UTIRIS, hard": unseen, "IITD validation, hard": validation}.items():
            sources, _, images = zip(
                *hard_variants(self.pc.still_segmenter(), entries, VARIANTS, SEED), strict=True
            )
            sets[name] = Pictures(self.pc, self.scratch, sources, images)
        return sets


def misses(sets):
    rows = {}
    for name, pictures in sets.by_name.items():
        matchers = {
            "irispole": pictures.ours,
            "open-iris": pictures.open_iris,
            "Release 0.1.0": pictures.released,
        }
        for title, rate in FALSE_MATCH_RATES.items():
            if rate * pictures.strangers.sum() >= 1:
                pairs = {
                    "Genuine pairs": f"{pictures.genuine.sum():,}",
                    "Strangers": f"{pictures.strangers.sum():,}",
                }
                missed = {
                    matcher: f"{pictures.missed(every, rate):.2%}" for matcher, every in matchers.items()
                }
                rows[f"{name}, at {title}"] = pairs | missed
    return rows


def tail(sets):
    """How many strangers come within each limit, beside how many its chance allows."""
    rows = {}
    for name, pictures in sets.by_name.items():
        found = pictures.ours[pictures.strangers]
        rows[name] = {
            f"1e-{n}": f"{(found <= strangers.distance_limit(10**-n)).sum()} of {len(found) * 10**-n:.3g}"
            for n in range(2, 8)
        }
    return rows


def site(sets):
    """Through `enrol` and `identify`. Each half of the people is enrolled in turn, and the other is not."""
    rows = {}
    for name, pictures in sets.by_name.items():
        folder = Path(tempfile.mkdtemp(dir=sets.scratch))
        people = _files_by_person(pictures, folder)
        counts = sum(
            (_trial(people, list(people)[half::2], folder / str(half)) for half in range(2)), Counter()
        )
        rows[name] = {
            "Admitted, both eyes": percent(counts["admitted by both"], counts["tried both"]),
            "... one eye": percent(counts["admitted by one"], counts["tried one"]),
            "Strangers' tries": str(counts["strangers"]),
            "False accepts": str(counts["false"]),
        }
    return rows


def _files_by_person(pictures, folder):
    """For each person with enough images: by side, then by source, the files of its variants."""
    people = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for number, (entry, image) in enumerate(zip(pictures.entries, pictures.images, strict=True)):
        (path := folder / f"{number}.png").write_bytes(png(image))
        people[entry.subject][SIDES[entry.eye]][entry.image].append(path)
    return {
        person: {side: list(sources.values()) for side, sources in eyes.items()}
        for person, eyes in people.items()
        if len(eyes) == 2 and min(map(len, eyes.values())) > 2
    }


def _trial(people, enrolled, folder):
    folder.mkdir()
    enrolments, tries = [("person", "eye", "image")], [("probe", "eye", "image")]
    for person, eyes in people.items():
        used = 2 if person in enrolled else 0
        enrolments += [(person, side, files[0]) for side, sources in eyes.items() for files in sources[:used]]
        left_over = (
            [(side, file) for files in sources[used:] for file in files] for side, sources in eyes.items()
        )
        for number, both in enumerate(zip(*left_over, strict=False)):
            tries += [(f"{person} both {number}", *eye) for eye in both]
            tries += [(f"{person} one {number} {side}", side, file) for side, file in both]
    for command, rows, more in (("enrol", enrolments, []), ("identify", tries, ["--out", folder / "out"])):
        with (folder / "list.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        subprocess.run(
            [*COMMAND, command, folder / "site", "--list", file.name, *more], stdout=subprocess.DEVNULL
        )
    counts = Counter()
    for line in lines(folder / "out/results.jsonl"):
        person, eyes, *_ = line["probe"].split()
        counts[f"tried {eyes}" if person in enrolled else "strangers"] += 1
        counts[f"admitted by {eyes}"] += line["person"] == person
        counts["false"] += line["person"] not in (None, person)
    return counts


BENCHMARKS = {
    "misses": misses,
    "tail": tail,
    "site": site,
    "shortlist": lambda sets: search.shortlist(sets.by_name["UTIRIS, hard"]),
    "speed": lambda sets: search.speed(sets.pc, sets.scratch),
}


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--page", type=click.Path(exists=True, path_type=Path), help="Renew this page's marked tables.")
def main(data, names, page):
    with tempfile.TemporaryDirectory(prefix="irispole-") as scratch:
        sets = Sets(data, Path(scratch))
        for name in names or BENCHMARKS:
            publish(name, BENCHMARKS[name](sets), page)


if __name__ == "__main__":
    main()

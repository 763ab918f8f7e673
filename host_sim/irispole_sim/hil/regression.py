"""The checks of a regression run, and their outcomes as JUnit XML."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from irispole.core.errors import IrispoleError
from irispole_sim.hil import digests, timing
from irispole_sim.hil.differences import DECISION, MEASURE, NETWORK, compare
from irispole_sim.hil.lab import Pole
from irispole_sim.hil.results import IndexedResults
from irispole_sim.hil.suite import Suite
from irispole_sim.hil.visit import EXACT, GRABBER, PACED, STRESSED, settings_text, visit

JUNIT, TIMING = "junit.xml", "timing.md"
_MOST_LISTED = 5


@dataclass
class Regression:
    pole: Pole
    suite: Suite
    out: Path
    tell: Callable[[str, str | None], None]  # each check's name as it ends, and what is wrong or None
    outcomes: dict[str, str | None] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)

    def run(self, build: Mapping[str, str] | None, bundle: Path | None, power_cycle: bool) -> None:
        """A failure before the suite has run ends the run. Either way it writes the JUnit file."""
        with closing(self.pole):
            steps = self._on_pole(build, bundle, power_cycle)
        if steps:
            self._judge(steps)
        self._write_junit()

    @property
    def failures(self) -> int:
        return sum(map(bool, self.outcomes.values()))

    @contextmanager
    def _check(self, name: str) -> Iterator[None]:
        try:
            yield
            self.outcomes[name] = None
        except IrispoleError as error:
            self.outcomes[name] = str(error)
        self.tell(name, self.outcomes[name])

    def _on_pole(self, build: Mapping[str, str] | None, bundle: Path | None, cycle: bool) -> dict[str, Any]:
        with self._check("connection"):
            self.pole.connect()
        if (bundle or cycle) and not self.failures:
            with self._check("update" if bundle else "power cycle"):
                self.pole.install(bundle) if bundle else self.pole.power_cycle()
        if not self.failures:
            with self._check("build is the one expected" if build else "build is recorded"):
                self._identify(build)
        steps = {}
        if not self.failures:
            with self._check("suite ran and came back"):
                steps = visit(self.pole, self.suite, self.out)
        return steps

    def _identify(self, build: Mapping[str, str] | None) -> None:
        found = digests.decode(self.pole.run("irispole-identify"), "what the pole says of its build")
        self.digests = found | {
            "configuration": hashlib.sha256(settings_text(self.suite).encode()).hexdigest()
        }
        self.digests |= {f"suite/{name}": digest for name, digest in self.suite.digests().items()}
        if build is not None and (other := digests.changed(build, found)):
            raise IrispoleError(f"the pole has another {', '.join(other)}; --install puts a build on it")

    def _judge(self, steps: Mapping[str, Any]) -> None:
        runs, reference = {}, IndexedResults.read(self.suite.reference)
        for name in (EXACT, PACED, STRESSED):
            with self._check(f"{name} replay delivered everything"):
                _succeeded(steps[name])
                runs[name] = IndexedResults.read(self.out / name)
        if EXACT in runs:
            comparison = compare(reference.folder, runs[EXACT].folder)
            with self._check("networks give the simulator's bytes"):
                _none_of(comparison.describe(NETWORK))
            with self._check("decisions and geometry are the simulator's"):
                _none_of(comparison.describe(DECISION, MEASURE))
            with self._check("frame rate"):
                fps, least_fps = runs[EXACT].summary.fps, self.suite.config.sensor.frame_rate_fps
                if fps < least_fps:
                    raise IrispoleError(f"it manages {fps:.1f} fps, and the sensor gives {least_fps:g}")
        paced = {name: runs[name] for name in (PACED, STRESSED) if name in runs}
        for name, results in paced.items():
            with self._check(f"{name} replay dropped nothing"):
                _nothing_dropped(results, reference)
        with self._check("test pattern through the grabber"):
            _succeeded(steps[GRABBER])
        with self._check("service restored"):
            _succeeded(steps["restore"])
        (self.out / TIMING).write_text(timing.page(self.pole.address, paced, self.digests), "utf-8")

    def _write_junit(self) -> None:
        counts = {"tests": str(len(self.outcomes)), "failures": str(self.failures)}
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(
            root, "testsuite", counts, name="irispole hil", hostname=self.pole.address
        )
        properties = ElementTree.SubElement(suite, "properties")
        for name, digest in self.digests.items():
            ElementTree.SubElement(properties, "property", name=_printable(name), value=digest)
        for name, problem in self.outcomes.items():
            case = ElementTree.SubElement(suite, "testcase", classname="hil", name=name)
            if problem:
                ElementTree.SubElement(case, "failure", message=_printable(problem))
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(self.out / JUNIT, "utf-8", xml_declaration=True)


def _printable(text: str) -> str:
    """XML cannot hold control characters at all."""
    return re.sub(r"[\x00-\x08\x0b-\x1f]", "?", text)


def _succeeded(step: Mapping[str, Any]) -> None:
    if step["status"]:
        last_words = "; ".join(step["output"].splitlines()[-2:])
        raise IrispoleError(f"exit status {step['status']}: {last_words}")


def _none_of(differences: Sequence[str]) -> None:
    if differences:
        raise IrispoleError("\n  ".join([f"{len(differences)} differ, from:", *differences[:_MOST_LISTED]]))


def _nothing_dropped(results: IndexedResults, reference: IndexedResults) -> None:
    """Beyond what the recordings themselves lack."""
    dropped = [at for at, line in results.frames.items() if line.lost and not reference.frames[at].lost]
    if dropped:
        raise IrispoleError(f"{len(dropped)} of {len(results.frames)} frames were dropped, from {dropped[0]}")
    if lost := results.summary.eyes_sent + results.summary.rejections.get("link_full", 0) - len(results.eyes):
        raise IrispoleError(f"{lost} sharp eyes never reached the segmenter")

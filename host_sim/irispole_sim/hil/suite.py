"""A suite: a folder of compact recordings, optional settings, and what the simulator made of them."""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
from natsort import natsorted

from irispole.core.bundle import SUFFIX
from irispole.core.config import NO_LENS, SIMULATED_LENS, Config, load_config
from irispole.core.errors import IrispoleError, UsageError
from irispole.core.files import replace_file
from irispole.core.text import read_text
from irispole.sources.compact import is_compact
from irispole.sources.images import mapped
from irispole.wiring.platform import DPU_CORES
from irispole.wiring.profiles import DEFAULT
from irispole_sim.hil import digests
from irispole_sim.hil.gallery import every_other_passage
from irispole_sim.pc import Pc

SETTINGS = "irispole.yaml"
SIMULATOR = (sys.executable, "-m", "irispole_sim")
GALLERY = "gallery.msgpack"
_INPUTS = "inputs.json"
_MOST_BYTES = 400 * 10**6  # of the pole's RAM, beside a full ring


@dataclass(frozen=True)
class Suite:
    folder: Path
    recordings: list[Path]
    config: Config

    @classmethod
    def read(cls, folder: Path) -> Suite:
        recordings = natsorted(path for path in folder.glob("*.irisrec") if not path.name.startswith("."))
        if not recordings:
            raise UsageError(f"{folder} holds no .irisrec recordings; 'irispole record' makes them")
        if other := next((path for path in recordings if not is_compact(path)), None):
            raise UsageError(f"{other} is not what 'irispole record' writes")
        if sum(path.stat().st_size for path in recordings) > _MOST_BYTES:
            raise UsageError(
                f"a suite runs from RAM, so it holds at most {_MOST_BYTES // 10**6} MB; split it"
            )
        settings = folder / SETTINGS
        return cls(folder, recordings, load_config(DEFAULT.defaults, settings if settings.exists() else None))

    @property
    def reference(self) -> Path:
        return self.folder / "reference"

    @property
    def gallery(self) -> Path | None:
        """A reference from release 0.1.0 has none."""
        return next(self.reference.glob(GALLERY), None)

    @property
    def lens_file(self) -> Path | None:
        return None if (name := self.config.models.lens) in ("", SIMULATED_LENS, NO_LENS) else Path(name)

    def digests(self) -> dict[str, str]:
        files = [*self.recordings, *self.folder.glob(SETTINGS), *filter(None, [self.lens_file])]
        return {path.name: hashlib.sha256(mapped(path).data).hexdigest() for path in files}

    def check_reference(self) -> None:
        inputs = self.reference / _INPUTS
        if not inputs.exists():
            raise UsageError(f"{self.folder} has no reference results; --refresh makes them")
        if changed := digests.changed(digests.decode(read_text(inputs), inputs), self.digests()):
            raise UsageError(f"{changed[0]} has changed since the reference was made; --refresh renews it")

    def refresh(self, models: Path | None) -> None:
        """The old reference goes only once the new one is whole."""
        settings = next(self.folder.glob(SETTINGS), None)
        assignments = []
        own_lens = self.config.models.lens not in ("", SIMULATED_LENS)
        tasks = [task for task in DPU_CORES if not (task == "lens" and own_lens)]
        for task in tasks if models else ():
            path = json.dumps(f"{models}/{task}{SUFFIX}", ensure_ascii=False)
            assignments.append(f"models.{task}={path}")
        options = [f"--set={assignment}" for assignment in assignments]
        options += [f"--config={settings}"] if settings else []
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".") as scratch:
            enrolment, gallery, draft = (Path(scratch, name) for name in ("enrolment", GALLERY, "reference"))
            _replay(self.recordings[:1], enrolment, options)
            encoder = Pc(DEFAULT, load_config(DEFAULT.defaults, settings, assignments)).encoder()
            replace_file(gallery, msgspec.msgpack.encode(every_other_passage(enrolment, encoder)))
            _replay(self.recordings, draft, [*options, "--trace", f"--site={gallery}"])
            gallery.rename(draft / GALLERY)
            (draft / _INPUTS).write_text(digests.encode(self.digests()))
            if (self.reference / _INPUTS).exists():
                shutil.rmtree(self.reference)
            draft.rename(self.reference)


def _replay(recordings: list[Path], out: Path, options: list[str]) -> None:
    command = [*SIMULATOR, "replay", *(str(path.absolute()) for path in recordings), f"--out={out}", *options]
    if subprocess.run(command, check=False, stdout=subprocess.DEVNULL).returncode:
        raise IrispoleError("the simulator could not replay the suite; its reference is unchanged")

"""One visit to a pole: the suite through its daemons, delivered to a site that exists only for the visit."""

from __future__ import annotations

import base64
import io
import json
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import yaml
from labgrid.util import get_free_port

from irispole.core.errors import IrispoleError
from irispole.protocol import keys
from irispole.results.reader import Results
from irispole_sim.hil import on_pole
from irispole_sim.hil.lab import Pole
from irispole_sim.hil.suite import GALLERY, SETTINGS, SIMULATOR, Suite
from irispole_site.keyring import POLES

EXACT, PACED, STRESSED, GRABBER = "exact", "paced", "stressed", "grabber"
_START_S = 60


def settings_text(suite: Suite) -> str:
    """The suite's settings, with the pole's own models, and keys that lie beside the file."""
    settings = msgspec.to_builtins(suite.config)
    settings["models"] = {
        "lens": f"lens{suite.lens_file.suffix}" if suite.lens_file else suite.config.models.lens
    }
    settings["pole"] = {"data_folder": "."}
    settings["sensor"] = {"frame_rate_fps": suite.config.sensor.frame_rate_fps}  # whatever recorded the suite
    settings["delivery"]["matcher"] = ""
    return yaml.safe_dump(settings)


def visit(pole: Pole, suite: Suite, out: Path) -> dict[str, Any]:
    """Fetches each replay's folder into `out`. Returns each step's exit status and output."""
    with tempfile.TemporaryDirectory(prefix="irispole-hil-") as scratch:
        parcel = Path(scratch, "parcel")
        with _site(Path(scratch, "site"), parcel / "keys") as port, pole.tunnel_to(port) as remote_port:
            plan = _pack(suite, parcel, f"tcp://127.0.0.1:{remote_port}")
            remote = pole.run("mktemp", "-d", "-t", "irispole-hil.XXXXXX")  # the pole's /tmp is in RAM
            try:
                for path in parcel.iterdir():
                    pole.put(path, remote)
                patience_s = sum(step["timeout_s"] for step in plan.values()) + 300
                packed = pole.run("python3", f"{remote}/on_pole.py", timeout_s=patience_s)
            except IrispoleError:
                with suppress(IrispoleError):
                    pole.run("rm", "-rf", remote)
                raise
    _unpack(base64.b64decode(packed), out)
    return json.loads((out / on_pole.STEPS).read_bytes())


@contextmanager
def _site(folder: Path, pole_keys: Path) -> Iterator[int]:
    """A receiver with new keys, which hands nothing on. Yields its port."""
    (folder / POLES).mkdir(parents=True)
    shutil.copy(keys.generate(pole_keys, "pole"), folder / POLES)
    shutil.copy(keys.generate(folder, "matcher"), pole_keys)
    port = get_free_port()
    command = [*SIMULATOR, "receive", str(folder), f"--listen=tcp://127.0.0.1:{port}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as receiver:
        try:
            yield port
        finally:
            receiver.terminate()


def _pack(suite: Suite, parcel: Path, matcher: str) -> dict[str, dict[str, Any]]:
    names = [f"{number}.irisrec" for number in range(len(suite.recordings))]
    files = dict(zip(names, suite.recordings, strict=True)) | {"on_pole.py": Path(on_pole.__file__)}
    if suite.lens_file:
        files[f"lens{suite.lens_file.suffix}"] = suite.lens_file
    if suite.gallery:
        files[GALLERY] = suite.gallery
    for name, path in files.items():
        (parcel / name).symlink_to(path.absolute())
    (parcel / SETTINGS).write_text(settings_text(suite))

    fps = suite.config.sensor.frame_rate_fps
    timeout_s = round(_START_S + 10 * Results(suite.reference).summary().frames / fps)
    # At the priority that the daemons' units give them.
    irispole, settings = ["nice", "-n", "-10", "irispole"], f"--config={SETTINGS}"
    replay = [*irispole, "replay", *names, settings, "--deliver", f"--set=delivery.matcher={matcher}"]
    if suite.gallery:
        replay.append(f"--site={GALLERY}")
    paced = [*replay, "--realtime", f"--fps={fps}"]
    commands = {
        EXACT: [*replay, "--trace", f"--out={on_pole.OUT}/{EXACT}"],
        PACED: [*paced, f"--out={on_pole.OUT}/{PACED}"],
        STRESSED: [*paced, f"--out={on_pole.OUT}/{STRESSED}"],
        GRABBER: [*irispole, "check-grabber", settings, "--set=sensor.test_pattern=true"],
    }
    plan = {
        name: {"command": command, "timeout_s": timeout_s, "stressed": name == STRESSED}
        for name, command in commands.items()
    }
    (parcel / on_pole.PLAN).write_text(json.dumps(plan))
    return plan


def _unpack(packed: bytes, out: Path) -> None:
    """Plain files only, and none outside `out`."""
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        for member in archive:
            path = (out / member.name).resolve()
            if (
                member.isfile()
                and path.is_relative_to(out.resolve())
                and (file := archive.extractfile(member))
            ):
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                path.write_bytes(file.read())

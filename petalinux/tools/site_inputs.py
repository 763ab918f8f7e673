"""Checks a site's folder before anything slow starts, and stages what the image takes from it."""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

from irispole.core.bundle import SUFFIX, XMODEL_FILE, Bundle
from irispole.core.errors import UsageError
from irispole.wiring.platform import DPU_CORES
from irispole_models import catalogue
from irispole_models.card import Card

TASKS = tuple(DPU_CORES)
FABRIC = ("irispole.bit", "irispole.hwh", "irispole.dtbo")


def check(site: Path, research: bool, no_sensor: bool) -> None:
    for folder in (site.resolve(), Path.cwd()):
        if not re.fullmatch(r"[A-Za-z0-9/._+-]+", str(folder)):
            raise UsageError(f"BitBake cannot work in {folder}: keep spaces and symbols out of the path")
    for name in () if no_sensor else ("sensor.yaml", "pins.csv"):
        if not (site / name).is_file():
            raise UsageError(f"{site / name} is missing; see docs/fabric.md, or add NO_SENSOR=1")
    if not (site / "signing.crt").is_file():
        raise UsageError(f"{site / 'signing.crt'} is missing; docs/image.md says how to make it")
    _check_certificate(site / "signing.crt")
    if not any(site.glob("layers/*/recipes-*/*/rauc*.bb")):
        raise UsageError(f"{site / 'layers'} has no recipe for rauc; put meta-rauc's langdale branch there")
    for task in TASKS:
        own = site / f"{task}{SUFFIX}"
        _read_model(own if own.exists() else catalogue.shipped(task, "default"), task, research)


def stage(
    site: Path, fabric: Path, models: Path, payload: Path, version: Path, research: bool, no_sensor: bool
) -> None:
    """The signing key stays behind: only the certificate goes into an image."""
    files = {f"share/fabric/{name}": fabric / name for name in FABRIC} | {"keyring.pem": site / "signing.crt"}
    if not no_sensor:
        files["share/fabric/sensor.yaml"] = fabric / "sensor.yaml"
    files["share/release/version"] = version
    for task in TASKS:
        path = files[f"share/models/{task}{SUFFIX}"] = models / f"{task}{SUFFIX}"
        if XMODEL_FILE not in _read_model(path, task, research).files:
            raise UsageError(f"{path} is not compiled; run `make xmodel`")
    if (site / "lens.json").exists():
        files["share/models/lens-site.json"] = site / "lens.json"

    shutil.rmtree(payload, ignore_errors=True)
    for name, source in files.items():
        (payload / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, payload / name)


def _check_certificate(path: Path) -> None:
    if b"PRIVATE KEY" in path.read_bytes():
        raise UsageError(f"{path} goes onto every pole, but holds a private key; move that to signing.key")
    command = ["openssl", "x509", "-noout", "-checkend", "0", "-in", str(path)]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        raise UsageError(f"{path} is not a PEM certificate, or has expired")


def _read_model(path: Path, task: str, research: bool) -> Bundle:
    bundle = Bundle.read_for(path, task, "default")
    if not research and ("card.json" not in bundle.files or Card.of(bundle).research_only):
        raise UsageError(
            f"{path} is not cleared for more than research; put the site's own {task}{SUFFIX} "
            "in its folder, or add RESEARCH=1"
        )
    return bundle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--research", action="store_true", help="allow research-only weights")
    parser.add_argument("--no-sensor", action="store_true", help="need no description and no pins")
    steps = parser.add_subparsers(required=True)
    for step, folders in ((check, ["site"]), (stage, ["site", "fabric", "models", "payload", "version"])):
        command = steps.add_parser(step.__name__)
        command.set_defaults(step=step)
        for folder in folders:
            command.add_argument(folder, type=Path)
    arguments = vars(parser.parse_args())
    try:
        arguments.pop("step")(**arguments)
    except (UsageError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()

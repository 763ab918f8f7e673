"""One unit's identity, as the files that the pole reads from its card's boot partition at each start."""

from __future__ import annotations

import base64
import ipaddress
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from irispole.core.config import load_config
from irispole.core.errors import IrispoleError, UsageError
from irispole.core.text import read_text, read_yaml
from irispole.protocol import keys

FOLDER = "provision"
_BOOT_FILES = {"boot.bin", "boot.scr"}
_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"


def name_files(name: str) -> dict[str, str]:
    if not re.fullmatch(_LABEL, name):
        raise UsageError(f"{name!r} cannot name a pole: use up to 63 small letters, digits and inner dashes")
    return {"hostname": f"{name}\n"}


def network_files(
    address: str | None, gateway: str | None, dns: Sequence[str], ntp: Sequence[str]
) -> dict[str, str]:
    if address and "/" not in address:
        raise UsageError(f"--address needs its prefix length, such as {address}/24")
    if gateway and not address:
        raise UsageError("--gateway needs --address; without both, DHCP supplies them")
    for text in filter(None, (address, gateway, *dns, *ntp)):
        if not re.fullmatch(r"[A-Za-z0-9.:/-]+", text):
            raise UsageError(f"{text!r} is not an address or a host's name")
    try:
        lines = [f"Address={ipaddress.ip_interface(address)}" if address else "DHCP=yes"]
        lines += [f"Gateway={ipaddress.ip_address(gateway)}"] if gateway else []
        lines += [f"DNS={ipaddress.ip_address(server)}" for server in dns]
    except ValueError as error:
        raise UsageError(str(error)) from None
    files = {"wired.network": "\n".join(["[Match]", "Type=ether", "", "[Network]", *lines, ""])}
    return files | ({"timesyncd.conf": f"[Time]\nNTP={' '.join(ntp)}\n"} if ntp else {})


def ssh_files(public_keys: Sequence[Path]) -> dict[str, str]:
    accepted = []
    for path in public_keys:
        lines = [line.strip() for line in read_text(path).splitlines() if line.strip()[:1] not in ("", "#")]
        if not lines or not all(map(_is_public_key, lines)):
            raise UsageError(f"{path} is not an OpenSSH public key; give the file that ends in .pub")
        accepted += lines
    return {"authorized_keys": "\n".join([*accepted, ""])}


def _is_public_key(line: str) -> bool:
    """Its type, then base64 of a blob that begins with that type again."""
    try:
        kind, blob = line.split()[:2]
        return base64.b64decode(blob, validate=True).startswith(struct.pack(">I", len(kind)) + kind.encode())
    except ValueError:
        return False


def matcher_files(
    matcher: str, public_key: Path, config: Path | None, door_port: str | None
) -> dict[str, str]:
    keys.read_public(public_key)
    if "secret-key" in (key := read_text(public_key)):
        raise UsageError(f"{public_key} holds the matcher's secret, which no pole may have; give matcher.key")
    load_config({}, config, [f"delivery.matcher={matcher!r}"])
    settings = (read_yaml(config) if config else None) or {}
    settings["delivery"] = (settings.get("delivery") or {}) | {"matcher": matcher}
    if door_port:
        if not door_port.startswith("/dev/"):
            raise UsageError(f"--door-port is a device on the pole, such as /dev/ttyUSB0, not {door_port!r}")
        settings["door"] = (settings.get("door") or {}) | {"port": door_port}
    return {"matcher.key": key, "irispole.yaml": yaml.safe_dump(settings, allow_unicode=True)}


def write(card: Path, files: Mapping[str, str], replace: bool) -> None:
    """`card` is a mounted boot partition, or an image file."""
    boot = _Mounted(card) if card.is_dir() else _Image(card)
    names = {name.lower() for name in boot.names()}
    if not names >= _BOOT_FILES:
        raise UsageError(f"{card} is not a pole's boot partition or image: it has no BOOT.BIN and boot.scr")
    if FOLDER in names and not replace:
        raise UsageError(f"{card} is already provisioned; --replace gives it a new identity")
    with tempfile.TemporaryDirectory() as scratch:
        (draft := Path(scratch, FOLDER)).mkdir()
        for name, text in files.items():
            (draft / name).write_bytes(text.encode())
        if FOLDER in names:
            boot.remove(FOLDER)
        boot.add(draft)


class _Mounted:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        return [path.name for path in self._folder.iterdir()]

    def remove(self, name: str) -> None:
        shutil.rmtree(self._folder / name)

    def add(self, folder: Path) -> None:
        (self._folder / folder.name).mkdir()
        for path in folder.iterdir():  # FAT has no modes to copy
            shutil.copyfile(path, self._folder / folder.name / path.name)


class _Image:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UsageError(f"{path} is not an image file; for a card, mount its first partition")
        if not shutil.which("mcopy"):
            raise UsageError("mtools is missing: apt-get install mtools")
        with path.open("rb") as image:
            table = image.read(512)
        if table[510:] != b"\x55\xaa":
            raise UsageError(f"{path} is not a disk image; `make image` writes one")
        (first_sector,) = struct.unpack_from("<I", table, 454)
        self._path, self._partition = path, f"{path.absolute()}@@{first_sector * 512}"

    def names(self) -> list[str]:
        return [Path(line).name for line in self._run("mdir", "-b", "::").splitlines()]

    def remove(self, name: str) -> None:
        self._run("mdeltree", f"::{name}")

    def add(self, folder: Path) -> None:
        self._run("mcopy", "-s", str(folder), "::")

    def _run(self, tool: str, *arguments: str) -> str:
        result = subprocess.run([tool, "-i", self._partition, *arguments], capture_output=True, text=True)
        if result.returncode:
            raise IrispoleError(f"cannot use the boot partition of {self._path}: {result.stderr.strip()}")
        return result.stdout

"""The key of OSDP's secure channel, which the pole shares with its panel alone."""

from __future__ import annotations

import os
import re
import secrets
from pathlib import Path

from irispole.core.errors import UsageError
from irispole.core.files import private_folder, replace_file, sync_folder
from irispole.core.text import read_text
from irispole.protocol import keys

FILE = "panel.key_secret"
_KEY_BYTES = 16
_LEAST_DIFFERENT_BYTES = 6


def generate() -> bytes:
    return secrets.token_bytes(_KEY_BYTES)


def parse(text: str, where: str) -> bytes:
    """As panels show it: 32 hex digits, perhaps in groups."""
    digits = re.sub(r"[\s:-]", "", text).lower().removeprefix("0x")
    if not re.fullmatch(f"[0-9a-f]{{{2 * _KEY_BYTES}}}", digits):
        raise UsageError(f"{where} is not an OSDP key, which is {2 * _KEY_BYTES} hex digits")
    key = bytes.fromhex(digits)
    if is_guessable(key):
        raise UsageError(f"{where} is a default or a pattern that anyone can guess; use a random key")
    return key


def is_guessable(key: bytes) -> bool:
    counting = key == bytes((key[0] + step) % 256 for step in range(_KEY_BYTES))  # as SCBK-D does
    return counting or len(set(key)) < _LEAST_DIFFERENT_BYTES


def read(folder: Path) -> bytes:
    path = folder / FILE
    if not path.exists():
        raise UsageError(f"there is no key for the panel in {folder}; 'irispole panel-key' makes one")
    keys.require_private(path)
    return parse(read_text(path), str(path))


def write(folder: Path, key: bytes) -> None:
    path = private_folder(folder) / FILE
    replace_file(path, f"{key.hex()}\n".encode(), durable=True)
    owner = folder.stat()
    os.chown(path, owner.st_uid, owner.st_gid)  # root makes it, and doord's user reads it
    sync_folder(folder)

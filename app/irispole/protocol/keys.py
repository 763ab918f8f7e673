"""Curve25519 keys in ZeroMQ's certificate files. One pair serves both the link and sealing."""

from __future__ import annotations

import os
import re
import secrets
import struct
from pathlib import Path
from typing import NamedTuple

import zmq
import zmq.auth
from zmq.utils import z85

from irispole.core.errors import UsageError
from irispole.core.files import open_private, private_folder, sync_folder

PUBLIC, SECRET, RETIRED = ".key", ".key_secret", "retired"
_MOST_FILE_BYTES = 2**16


class KeyPair(NamedTuple):
    public: bytes  # 32 bytes each
    secret: bytes


def generate(folder: Path, name: str, rotate: bool = False) -> Path:
    """Returns the public key's file."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError(f"{name!r} cannot name a key: use letters, digits, dots and dashes")
    public_file, secret_file = folder / f"{name}{PUBLIC}", folder / f"{name}{SECRET}"
    if rotate:
        _retire(secret_file, public_file)
    elif taken := next((file for file in (secret_file, public_file) if file.exists()), None):
        raise UsageError(f"{taken} already exists, and is never overwritten; --rotate replaces a pair safely")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    public, secret = (key.decode() for key in zmq.curve_keypair())
    shared = f'# irispole key, format 1\ncurve\n    public-key = "{public}"\n'
    with open_private(secret_file) as file:
        file.write(f'{shared}    secret-key = "{secret}"\n'.encode())
        file.flush()
        os.fsync(file.fileno())
    public_file.write_text(shared)
    sync_folder(folder)
    return public_file


def _retire(secret_file: Path, public_file: Path) -> None:
    """A pair whose secret is lost or damaged must be replaceable too."""
    if not (secret_file.exists() or public_file.exists()):
        raise UsageError(f"there is no {secret_file} to replace; leave out --rotate to make the first")
    if secret_file.exists():
        try:
            ending = f"{read_public(secret_file)[:4].hex()}{SECRET}"
        except UsageError:
            ending = f"{secrets.token_hex(4)}.damaged"
        secret_file.rename(private_folder(secret_file.parent / RETIRED) / f"{secret_file.stem}-{ending}")
    public_file.unlink(missing_ok=True)


def read_public(path: Path) -> bytes:
    return _read(path)[0]


def read_pair(path: Path) -> KeyPair:
    if not path.exists() and path.with_suffix(PUBLIC).exists():
        raise UsageError(
            f"the secret key {path} is missing; restore it from a backup. If it is lost, so is all that was "
            f"sealed to it: 'irispole keygen {path.stem} --out {path.parent} --rotate' makes a new pair"
        )
    public, secret = _read(path)
    if secret is None:
        raise UsageError(f"{path} holds no secret key")
    require_private(path)
    return KeyPair(public, secret)


def require_private(path: Path) -> None:
    if path.stat().st_mode & 0o077:
        raise UsageError(f"other users can read {path}; run: chmod 600 {path}")


def _read(path: Path) -> tuple[bytes, bytes | None]:
    if not path.is_file():
        raise UsageError(f"the key {path} is missing; 'irispole keygen' makes keys")
    if path.stat().st_size > _MOST_FILE_BYTES:
        raise UsageError(f"{path} is too large to be a key that 'irispole keygen' wrote")
    try:
        public, secret = (key and z85.decode(key) for key in zmq.auth.load_certificate(path))
    except (ValueError, KeyError, IndexError, struct.error):
        public = secret = None
    if not public or len(public) != 32 or len(secret or public) != 32:
        raise UsageError(f"{path} is not a key that 'irispole keygen' wrote")
    return public, secret

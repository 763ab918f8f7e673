"""Seals what the site keeps of irises, under keys derived from the site's secret keys.

A sealed box, as deliveries use, costs a curve operation to open, which is most of a second for a large
gallery. The site alone reads and writes these records, so a symmetric key will do.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from irispole.core.errors import UsageError
from irispole.protocol import keys
from irispole_site.store import StoreError

SITE_KEY = "matcher"


class Sealed(NamedTuple):
    key: bytes  # the public half of the pair that sealed it
    content: bytes


def site_pairs(folder: Path) -> list[keys.KeyPair]:
    """The site's own key pair, and then those that it has retired."""
    retired = sorted((folder / keys.RETIRED).glob(f"*{keys.SECRET}"))
    return [keys.read_pair(path) for path in (folder / f"{SITE_KEY}{keys.SECRET}", *retired)]


class Vault:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ciphers: dict[bytes, Aead] = {}
        self.current_key()

    def current_key(self) -> bytes:
        """Read afresh, so that a running receiver never seals under a key that has been retired."""
        pairs = site_pairs(self._folder)
        self._ciphers |= {pair.public: _cipher(pair.secret) for pair in pairs}
        return pairs[0].public

    def seal(self, key: bytes, owner: str, content: Any) -> Sealed:
        """It opens only for the same `owner`, so records cannot be swapped between people."""
        return Sealed(key, bytes(self._ciphers[key].encrypt(msgpack.packb(content), owner.encode())))

    def open(self, owner: str, sealed: Sealed) -> Any:
        self.require(sealed.key)
        try:
            return msgpack.unpackb(self._ciphers[sealed.key].decrypt(sealed.content, owner.encode()))
        except CryptoError:
            raise StoreError(f"the record of {owner} is damaged; remove them and enrol them again") from None

    def require(self, key: bytes) -> None:
        if key not in self._ciphers:
            self.current_key()
        if key not in self._ciphers:
            name = f"{SITE_KEY}-{key[:4].hex()}{keys.SECRET}"
            raise UsageError(
                f"people here are sealed with a key that is not in {self._folder}; "
                f"put it back as {self._folder / keys.RETIRED / name}, or say where it is with --keys"
            )


def _cipher(secret: bytes) -> Aead:
    return Aead(hashlib.blake2b(key=secret, person=b"irispole people", digest_size=Aead.KEY_SIZE).digest())

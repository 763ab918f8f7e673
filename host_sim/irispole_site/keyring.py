"""A site's keys: its own, those it has retired, and the poles that it trusts."""

from __future__ import annotations

import base64
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, SealedBox
from zmq.utils import z85

from irispole.core.errors import UsageError
from irispole.protocol import keys, wire

POLES, REVOKED = "poles", "revoked"
log = logging.getLogger(__name__)


class Keyring:
    def __init__(self, site: Path) -> None:
        self._site = site
        self.own = keys.read_pair(site / f"matcher{keys.SECRET}")
        pairs = [self.own, *map(keys.read_pair, (site / keys.RETIRED).glob(f"*{keys.SECRET}"))]
        self._boxes = {pair.public: SealedBox(PrivateKey(pair.secret)) for pair in pairs}
        self.poles: dict[str, str] = {}  # names by public key, in Z85
        self._ignored: set[Path] = set()
        self.reload_poles()

    def reload_poles(self) -> None:
        poles = {}
        for path in sorted((self._site / POLES).glob(f"*{keys.PUBLIC}")):
            try:
                poles[z85.encode(keys.read_public(path)).decode()] = path.stem
            except (UsageError, OSError) as error:
                if path not in self._ignored:
                    log.error("ignored: %s", error)
                self._ignored.add(path)
        self.poles = poles

    def callback(self, _domain: str, key: bytes) -> bool:
        """ZeroMQ's authenticator asks this of each connection."""
        return key.decode() in self.poles

    def can_open(self, key: bytes) -> bool:
        return key in self._boxes

    def open(self, key: bytes, sealed: bytes, id_: str) -> Mapping[str, Any]:
        """The eye inside, with its images in base64 so that it is plain JSON."""
        try:
            eye = wire.decode(self._boxes[key].decrypt(sealed), "eye")
            text = json.dumps(eye, allow_nan=False, default=lambda data: base64.b64encode(data).decode())
        except (CryptoError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise wire.WireError(str(error)) from None
        if eye["id"] != id_ or eye["lens"].get("verdict") not in ("clear", "textured", "not_assessed"):
            raise wire.WireError("its id or lens verdict is wrong")
        return json.loads(text)

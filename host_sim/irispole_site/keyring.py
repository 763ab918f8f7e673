"""A site's keys: its own, those it has retired, and the poles that it trusts. A pole is known by its key."""

from __future__ import annotations

import logging
from collections import defaultdict
from pathlib import Path

from nacl.public import PrivateKey
from zmq.utils import z85

from irispole.core.errors import UsageError
from irispole.protocol import keys, sealed, wire

POLES, REVOKED = "poles", "revoked"
log = logging.getLogger(__name__)


class Keyring:
    def __init__(self, site: Path, key_folder: Path | None = None) -> None:
        """`key_folder` holds the site's secret keys, where the site's own folder does not."""
        self._site, key_folder = site, key_folder or site
        self.own = keys.read_pair(key_folder / f"matcher{keys.SECRET}")
        pairs = [self.own, *map(keys.read_pair, (key_folder / keys.RETIRED).glob(f"*{keys.SECRET}"))]
        self._secrets = {pair.public: PrivateKey(pair.secret) for pair in pairs}
        self.poles: dict[str, str] = {}  # names by public key, in Z85
        self._problems: list[str] = []
        self.reload_poles()

    def reload_poles(self) -> None:
        files, problems = _key_files(self._site / POLES)
        poles = {}
        for key, paths in files.items():
            if len(paths) == 1:
                poles[key] = paths[0].stem
            else:  # the name says which door opens, so it must not be guessed
                problems.append(f"{' and '.join(map(str, paths))} hold the same key; remove all but one")
        for problem in problems:
            if problem not in self._problems:
                log.error("not trusted: %s", problem)
        self.poles, self._problems = poles, problems

    def callback(self, _domain: str, key: bytes) -> bool:
        """ZeroMQ's authenticator asks this of each connection."""
        return key.decode() in self.poles

    def can_open(self, key: bytes) -> bool:
        return key in self._secrets

    def open(self, key: bytes, box: bytes, id_: str) -> sealed.DeliveredEye:
        if not self.can_open(key):
            raise wire.WireError("it is sealed to a key that the site does not have")
        content = sealed.unseal(box, self._secrets[key])
        if content.id != id_:
            raise wire.WireError("the id inside is not the delivery's")
        return content


def revoke(site: Path, name: str) -> list[Path]:
    """Moves aside every file that holds that pole's key, and returns where they now are."""
    named = _file_of(site, name)
    files, _ = _key_files(site / POLES)
    copies = next((paths for paths in files.values() if named in paths), [named])
    (site / REVOKED).mkdir(exist_ok=True)
    return [path.replace(site / REVOKED / path.name) for path in copies]


def _file_of(site: Path, name: str) -> Path:
    files = {path.stem: path for path in (site / POLES).glob(f"*{keys.PUBLIC}")}
    if name not in files:
        raise UsageError(f"{site / POLES} has no pole {name}; it has: {', '.join(sorted(files)) or 'none'}")
    return files[name]


def _key_files(folder: Path) -> tuple[dict[str, list[Path]], list[str]]:
    """The files that hold each key, by the key in Z85, and what is wrong with the rest."""
    files, problems = defaultdict(list), []
    for path in sorted(folder.glob(f"*{keys.PUBLIC}")):
        try:
            key = z85.encode(keys.read_public(path)).decode()
        except (UsageError, OSError) as error:
            problems.append(str(error))
        else:
            files[key].append(path)
    return files, problems

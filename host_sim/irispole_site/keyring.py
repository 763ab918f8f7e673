"""A site's keys: its own, those it has retired, and the poles that it trusts. A pole is known by its key."""

from __future__ import annotations

import logging
from collections import defaultdict
from pathlib import Path

from nacl.public import PrivateKey
from zmq.utils import z85

from irispole.core.errors import UsageError
from irispole.core.files import private_folder, replace_file
from irispole.protocol import keys, sealed, wire
from irispole_site.vault import site_pairs

POLES, GRANTED, REVOKED = "poles", "granted", "revoked"
log = logging.getLogger(__name__)


class Keyring:
    def __init__(self, site: Path, key_folder: Path | None = None) -> None:
        """`key_folder` holds the site's secret keys, where the site's own folder does not."""
        pairs = site_pairs(key_folder or site)
        self._site, self.own = site, pairs[0]
        self._secrets = {pair.public: PrivateKey(pair.secret) for pair in pairs}
        self.poles: dict[str, str] = {}  # names by public key, in Z85
        self.granted: set[str] = set()  # the keys of those that may have the gallery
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
        self.granted = poles.keys() & _key_files(self._site / GRANTED)[0].keys()

    def callback(self, _domain: str, key: bytes) -> bool:
        """ZeroMQ's authenticator asks this of each connection."""
        return key.decode() in self.poles

    def can_open(self, key: bytes) -> bool:
        return key in self._secrets

    def open(self, key: bytes, box: bytes, id_: str) -> sealed.Content:
        if not self.can_open(key):
            raise wire.WireError("it is sealed to a key that the site does not have")
        content = sealed.unseal(box, self._secrets[key])
        if content.id != id_:
            raise wire.WireError("the id inside is not the delivery's")
        return content


def grant(site: Path, name: str) -> None:
    """To that key alone: a new key under the same name needs a new grant."""
    named = _file_of(site, name)
    keys.read_public(named)
    replace_file(private_folder(site / GRANTED) / named.name, named.read_bytes(), durable=True)


def withdraw(site: Path, name: str) -> None:
    named = _file_of(site, name)
    (site / GRANTED / named.name).unlink(missing_ok=True)
    trusted, granted = (_key_files(site / folder)[0] for folder in (POLES, GRANTED))
    for key, paths in granted.items():
        if named in trusted.get(key, ()):
            for path in paths:
                path.unlink()


def revoke(site: Path, name: str) -> list[Path]:
    """Moves aside every file that holds that pole's key, and returns where they now are."""
    named = _file_of(site, name)
    files, _ = _key_files(site / POLES)
    copies = next((paths for paths in files.values() if named in paths), [named])
    withdraw(site, name)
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

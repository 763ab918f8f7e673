"""A site's folder, opened."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from irispole.core.errors import UsageError
from irispole.core.files import private_folder
from irispole.protocol.keys import PUBLIC, SECRET, generate
from irispole_site.fleet import FILE as FLEET_FILE
from irispole_site.fleet import FleetSummary, read_summary
from irispole_site.log import Log
from irispole_site.roster import Roster
from irispole_site.store import STORE, Store
from irispole_site.vault import SITE_KEY, Vault

if TYPE_CHECKING:
    from irispole.matching.code import Encoder
    from irispole_site.people import People


class Site:
    """`keys` is the folder with the site's secret keys, which is by default the site's own."""

    def __init__(self, folder: Path, keys: Path | None = None) -> None:
        self.folder, self.keys = folder, keys or folder
        if not _is_site(folder, self.keys):
            raise UsageError(f"there is no site at {folder}; 'irispole enrol' makes one")
        self.store = Store(folder / STORE)
        self.log, self.roster = Log(self.store), Roster(self.store)

    @classmethod
    def made_if_need_be(cls, folder: Path, keys: Path | None = None) -> Site:
        """A site that has lost its key never gets a new one, which would open none of its people."""
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file; a site is a folder")
        if not folder.exists():
            private_folder(folder)
        if not _is_site(folder, keys or folder):
            generate(keys or folder, SITE_KEY)
        return cls(folder, keys)

    def people(self, encoder: Encoder) -> People:
        """With every template made by this encoder, and sealed under today's key."""
        from irispole_site.people import People

        people = People(self.store, self.vault(), encoder)
        people.renew()
        return people

    def vault(self) -> Vault:
        try:
            return Vault(self.keys)
        except UsageError as error:
            raise UsageError(
                f"{error}. If the site keeps its key elsewhere, give that folder with --keys"
            ) from None

    def fleet(self) -> FleetSummary:
        """As the receiver last wrote it."""
        return read_summary(self.folder / FLEET_FILE)

    def close(self) -> None:
        self.store.close()


def _is_site(folder: Path, keys: Path) -> bool:
    signs = folder / STORE, folder / f"{SITE_KEY}{PUBLIC}", keys / f"{SITE_KEY}{SECRET}"
    return folder.is_dir() and any(path.exists() for path in signs)

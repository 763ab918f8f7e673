"""A site as one zip file: its store and its keys. Received eyes and the inbox are passing, and stay out."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from irispole.core.errors import UsageError
from irispole.core.files import open_private, private_folder, sync_folder
from irispole.protocol.keys import PUBLIC, SECRET
from irispole_site.log import BACKUP, Event, now, record
from irispole_site.site import Site
from irispole_site.store import STORE

FORMAT_VERSION = 1
_MANIFEST = "backup.json"


def back_up(site: Site, out: Path, by: str) -> bool:
    """While the receiver runs, if need be. Returns whether it holds a secret key."""
    patterns = [f"{depth}*{ending}" for depth in ("", "*/", "*/*/") for ending in (PUBLIC, SECRET)]
    key_files = sorted(path for pattern in patterns for path in site.folder.glob(pattern))
    # A secret key that is only linked to has been put elsewhere on purpose.
    key_files = [path for path in key_files if path.suffix == PUBLIC or _lies_in(path, site.folder)]
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=out.parent) as scratch:
        snapshot, draft = Path(scratch, STORE), Path(scratch, "draft")
        site.store.copy_to(snapshot)
        with open_private(draft) as file:
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                manifest = {"format_version": FORMAT_VERSION, "made": now().isoformat(timespec="seconds")}
                archive.writestr(_MANIFEST, json.dumps(manifest))
                archive.write(snapshot, STORE)
                for path in key_files:
                    archive.write(path, path.relative_to(site.folder))
            file.flush()
            os.fsync(file.fileno())
        draft.rename(out)
    sync_folder(out.parent)
    site.log.add([Event(BACKUP, outcome="made", by=by)])
    return any(path.suffix == SECRET for path in key_files)


def restore(backup: Path, folder: Path, keys: Path | None, by: str) -> str:
    """Into a new or empty folder, which stays empty if anything is wrong. Returns when it was made."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not empty, and is never overwritten; move it away first")
    with tempfile.TemporaryDirectory(prefix=".restore-", dir=private_folder(folder)) as scratch:
        draft = Path(scratch)
        made = _unpack(backup, draft)
        with closing(Site(draft, keys)) as site:
            if not (keys or any(draft.glob(f"*{SECRET}"))):
                raise UsageError(f"{backup} holds no secret key; give the folder that has it with --keys")
            _adopt(site, Event(BACKUP, outcome="restored", reason=f"made {made}", by=by))
        for path in sorted(draft.iterdir(), key=lambda path: path.name == STORE):
            shutil.move(path, folder)
    os.sync()
    return made


def _lies_in(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _unpack(backup: Path, folder: Path) -> str:
    if not backup.is_file():
        raise UsageError(f"there is no backup at {backup}")
    try:
        with zipfile.ZipFile(backup) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format_version"] > FORMAT_VERSION:
                raise UsageError(f"{backup} is from a newer irispole; upgrade to use it")
            for name in [STORE, *(name for name in archive.namelist() if name.endswith((PUBLIC, SECRET)))]:
                Path(archive.extract(name, folder)).chmod(0o600)  # it checks each file's CRC
            return str(manifest["made"])
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{backup} is damaged, or is not a backup of a site: {error}") from None


def _adopt(site: Site, event: Event) -> None:
    """The new identity makes poles fetch the whole gallery, since its revisions have gone backwards."""
    vault = site.vault()
    with site.store.writing() as database:
        for (key,) in database.execute("SELECT DISTINCT key FROM templates").fetchall():
            vault.require(key)
        database.execute("UPDATE state SET identity = lower(hex(randomblob(16)))")
        record(database, event)

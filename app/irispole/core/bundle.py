"""A model bundle: one zip file with a manifest, checksums, a card and the network's files."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from irispole.core.errors import MALFORMED, UsageError
from irispole.core.schema import checked
from irispole.core.text import read_bytes

FORMAT_VERSION = 1
SUFFIX = ".irismodel"
XMODEL_FILE = "dpu.xmodel"  # present once the bundle is compiled for a bitstream
GRAPH_FILE = "graph.json"
SIMULATED_FILE = "simulated"  # empty; present if the only lenses that a lens network has seen were simulated
_MANIFEST = "manifest.json"
_MOST_BYTES = 2**28
# Only the networks of that task have a layer of this name.
_TELLING_LAYERS = {"detector": "object_s08", "segmenter": "logits", "encoder": "code", "lens": "sectors"}


class _Manifest(msgspec.Struct):
    task: str
    profile: Literal["default", "paper"]
    sha256: dict[str, str]


class _Layer(msgspec.Struct):
    name: str
    channels: int


def _check_label(manifest: _Manifest, layers: list[_Layer]) -> None:
    """No checksum covers the manifest, so what it says is held against the network itself."""
    channels = {layer.name: layer.channels for layer in layers}
    for task, name in _TELLING_LAYERS.items():
        if name in channels and manifest.task != task:
            raise ValueError(f"its manifest gives the task {manifest.task!r}, which its network does not do")
    if "logits" in channels and (manifest.profile == "paper") != (channels["logits"] == 1):
        raise ValueError(
            f"its manifest gives the profile {manifest.profile!r}, but its network is the other's"
        )


@dataclass(frozen=True)
class Bundle:
    task: str  # "detector", "segmenter", "encoder" or "lens"
    profile: str
    files: Mapping[str, bytes]

    def write(self, path: Path) -> None:
        """Replaces `path` in one step. The same content always gives the same bytes."""
        manifest = {
            "format_version": FORMAT_VERSION,
            "task": self.task,
            "profile": self.profile,
            "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in self.files.items()},
        }
        draft = path.with_name(path.name + ".part")
        with zipfile.ZipFile(draft, "w") as archive:
            for name, content in {_MANIFEST: json.dumps(manifest, indent=1).encode(), **self.files}.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        draft.replace(path)

    @classmethod
    def read(cls, path: Path) -> Bundle:
        content = read_bytes(path, _MOST_BYTES, "the model ")
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                    raise UsageError(f"{path}: a model bundle holds at most {_MOST_BYTES >> 20} MiB")
                fields = json.loads(archive.read(_MANIFEST))
                if fields["format_version"] > FORMAT_VERSION:
                    raise UsageError(f"{path}: this bundle is from a newer irispole; upgrade to use it")
                manifest = checked(fields, _Manifest)
                files = {name: archive.read(name) for name in manifest.sha256}
            for name, digest in manifest.sha256.items():
                if hashlib.sha256(files[name]).hexdigest() != digest:
                    raise ValueError(f"the checksum of {name} is wrong")
            if GRAPH_FILE in files:
                _check_label(manifest, checked(json.loads(files[GRAPH_FILE]), list[_Layer]))
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, *MALFORMED) as error:
            raise UsageError(f"{path} is damaged or not a model bundle: {error}") from None
        return cls(manifest.task, manifest.profile, files)

    @classmethod
    def read_for(cls, path: Path, task: str, profile: str) -> Bundle:
        bundle = cls.read(path)
        if (bundle.task, bundle.profile) != (task, profile):
            raise UsageError(
                f"{path} is a {bundle.task} for the {bundle.profile} profile, "
                f"but a {task} for the {profile} profile is needed"
            )
        return bundle

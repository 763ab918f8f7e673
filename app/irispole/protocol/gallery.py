"""How a pole copies the site's gallery. docs/door.md is the reference.

Each person's entry is known by its digest. The pole drops what the site's index does not list and asks for
what it lacks, so neither end remembers anything about the other, and a restart or a restore needs no care.
"""

from __future__ import annotations

import hashlib
from typing import Annotated

from msgspec import Meta, Struct

from irispole.protocol.wire import Message, Reader, Side, Text

DIGEST_BYTES = 8
MOST_WANTED = 16
MOST_REPLY_BYTES = 4 * 2**20  # the index of half a million people


class GalleryEntry(Message, frozen=True, tag="entry"):
    person: Text
    card: Annotated[str, Meta(pattern=r"\A([0-9]{1,12}:)?[0-9]{1,12}\Z")] | None
    templates: list[tuple[Side, bytes]]


class Poll(Message, frozen=True, tag="gallery_poll"):
    pass


class GalleryState(Message, frozen=True, tag="gallery_state"):
    granted: bool
    digest: bytes = b""  # of the index
    people: int = 0
    entry_bytes: int = 0  # of the largest, so that the pole knows how long an answer may take


class IndexWanted(Message, frozen=True, tag="gallery_index_wanted"):
    pass


class Index(Message, frozen=True, tag="gallery_index"):
    encoder: Text
    digests: bytes  # end to end

    @property
    def digest(self) -> bytes:
        return digest(self.encoder.encode() + self.digests)


class EntriesWanted(Message, frozen=True, tag="gallery_entries_wanted"):
    digests: Annotated[list[bytes], Meta(max_length=MOST_WANTED)]


class Entries(Message, frozen=True, tag="gallery_entries"):
    entries: list[bytes]  # each an encoded `Entry`. One that has changed since the index is left out.


class Whole(Struct, frozen=True):
    """A gallery at one moment, for a replay."""

    encoder: Text
    entries: list[GalleryEntry]
    format_version: Annotated[int, Meta(ge=1, le=1)] = 1


Request = Poll | IndexWanted | EntriesWanted
Reply = GalleryState | Index | Entries
read_entry, read_reply, read_whole = Reader(GalleryEntry), Reader(Reply), Reader(Whole)


def digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=DIGEST_BYTES).digest()

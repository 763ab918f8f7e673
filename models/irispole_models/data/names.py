"""Names of pictures. A labelling tool drops folders and indexes, but keeps a name, with marks of its own."""

from __future__ import annotations

import re
from collections.abc import Sequence

_LABEL_STUDIO_PREFIX = re.compile(r"^(?:[0-9a-f]{8}(?:__|-))+")
_ROBOFLOW_SUFFIX = re.compile(r"(?:_[a-z]{3,4})?\.rf\.[0-9a-z]+$", re.IGNORECASE)
_SUBJECT = re.compile(r"(?:^|[_-])subject-([^_.]+)", re.IGNORECASE)
_EXPORT_WITHOUT_SUBJECT = re.compile(r"\d{5}_(.+)_frame\d+(?:_left|_right|_unknown)?")


def plain_name(stem: str) -> str:
    """As it was before it went through Label Studio or Roboflow."""
    return _ROBOFLOW_SUFFIX.sub("", _LABEL_STUDIO_PREFIX.sub("", stem))


def plain_names(stems: Sequence[str]) -> list[str]:
    """Of a whole dataset, which shows whether 12345678-1 begins with Label Studio's mark or a subject."""
    prefixes = (found[0] for stem in stems if (found := _LABEL_STUDIO_PREFIX.match(stem)))
    is_marked = any(not prefix.replace("-", "").isdigit() for prefix in prefixes)
    return [plain_name(stem) if is_marked else _ROBOFLOW_SUFFIX.sub("", stem) for stem in stems]


def slug(text: str) -> str:
    """Only characters that every tool leaves alone, and no underscore, which ends a subject."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def export_name(rank: int, subject: str, origin: str) -> str:
    """Names sort by rank, so that any tool shows the pictures in that order. `subject` is a slug."""
    return f"{rank:05}_subject-{subject}_{origin}"


def carried_subject(stem: str) -> str | None:
    found = _SUBJECT.search(plain_name(stem))
    return found[1].lower() if found else None


def anonymous_recording(stem: str) -> str | None:
    """The recording in a name that version 0.1.0 exported, which does not say who is in the picture."""
    found = _EXPORT_WITHOUT_SUBJECT.fullmatch(plain_name(stem))
    return found[1] if found and not carried_subject(stem) else None

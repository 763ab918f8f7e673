"""Sections of settings, and laying what a file or an option says over them."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect

from irispole.core.errors import UsageError
from irispole.core.schema import InvalidError, checked


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A section. It checks one field against another in `__post_init__`, by raising ValueError."""


SettingsT = TypeVar("SettingsT", bound=Settings)


def path_or(*words: str) -> msgspec.Meta:
    """Text that is a path, unless it is empty or one of `words`. In a file, it is relative to that file."""
    return msgspec.Meta(extra={"not_paths": ("", *words)})


FilePath = Annotated[str, path_or()]


def updated(settings: SettingsT, changes: object, folder: Path = Path()) -> SettingsT:
    """A copy of nested `settings` with nested `changes`."""
    merged = _merged(inspect.type_info(type(settings)), msgspec.to_builtins(settings), changes, folder)
    try:
        return checked(merged, type(settings), by_hand=True)
    except InvalidError as error:
        raise UsageError(str(error)) from None


def _merged(kind: inspect.Type | None, old: Any, new: Any, folder: Path) -> Any:
    """What does not fit is passed on as it is, for `checked` to name."""
    match kind, new:
        case inspect.StructType(), None:  # a heading with nothing under it
            return old
        case inspect.StructType(fields=fields), dict():
            kinds = {field.name: field.type for field in fields}
            return old | {str(key): _merged(kinds.get(key), old.get(key), new[key], folder) for key in new}
        case inspect.Metadata(extra={"not_paths": words}), str() if new not in words:
            return str(folder / new)
        case _, None if isinstance(old, str):  # a key with nothing after it
            return ""
    return new

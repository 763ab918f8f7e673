"""Checks data from outside against a typed class. msgspec does the checking; this words its errors."""

from __future__ import annotations

import difflib
import re
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

T = TypeVar("T")

_WANTED: dict[type, str] = {
    inspect.BoolType: "true or false",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.StrType: "text",
    inspect.ListType: "a list",
    inspect.VarTupleType: "a list",
}
_MOST_SHOWN_CHARACTERS = 40


class InvalidError(ValueError):
    """The message names the key, such as `ring.slots`, and what is wrong with it."""


def between(low: float, high: float) -> msgspec.Meta:
    """Inclusive limits, as in `Annotated[int, between(1, 8)]`. They also keep out NaN and infinity."""
    return msgspec.Meta(ge=low, le=high)


def checked(data: object, kind: type[T], by_hand: bool = False) -> T:
    """`data`, as JSON, YAML or MessagePack gave it, turned into a `kind`.

    Where a person typed it `by_hand`, a number may be in quotes, or 1e6, which YAML 1.1 takes for text.
    """
    try:
        return msgspec.convert(data, kind, strict=not by_hand, builtin_types=(bytes,))
    except msgspec.ValidationError as error:
        raise InvalidError(_explain(str(error), data, kind)) from None
    except UnicodeError:
        raise InvalidError("a key or a word is not valid Unicode") from None


def limits(kind: type, field: str) -> tuple[float, float]:
    """What `between` gave a field of a class."""
    number = _member(inspect.type_info(kind), field)
    return number.ge, number.le


def _explain(message: str, data: Any, kind: type) -> str:
    complaint, _, path = message.partition(" - at `$")
    key = path.removesuffix("`").removeprefix(".")
    prefix = key and f"{key}."
    expected: Any = inspect.type_info(kind)
    for name, index in re.findall(r"(\w+)|\[(.*?)\]", key):
        expected = _member(expected, name)
        if expected is None:
            return f"{key}: {complaint}"
        data = data[name or int(index)]

    if missing := re.fullmatch("Object missing required field `(.*)`", complaint):
        return f"{prefix}{missing[1]} is missing"
    if unknown := re.fullmatch("Object contains unknown field `(.*)`", complaint, re.DOTALL):
        known = [field.name for field in getattr(expected, "fields", ())]
        close = difflib.get_close_matches(unknown[1].lower(), known, n=1)
        hint = f"did you mean {prefix}{close[0]}?" if close else f"known keys: {', '.join(known)}"
        return f"unknown key {prefix}{unknown[1]}; {hint}"
    if complaint.startswith("Expected `object"):
        return f"{key or 'the top level'} must hold 'key: value' pairs"
    if re.match("Expected `(int|float)` [<>]=", complaint) and None not in (expected.ge, expected.le):
        return f"{key} must be between {expected.ge:.10g} and {expected.le:.10g}, not {_shown(data)}"
    if isinstance(expected, inspect.LiteralType) and complaint.startswith("Invalid enum value"):
        return f"{key} must be one of {', '.join(map(str, expected.values))}, not {_shown(data)}"
    if ", got `" in complaint and type(expected) in _WANTED:
        return f"{key} must be {_WANTED[type(expected)]}, not {_shown(data)}"
    return f"{key}: {complaint}" if key else complaint


def _member(whole: Any, name: str) -> Any:
    """The type of a named field or, with no name, of a list's items. None where that is not one type."""
    if name:
        member = next((field.type for field in getattr(whole, "fields", ()) if field.name == name), None)
    else:
        member = getattr(whole, "item_type", None)
    if isinstance(member, inspect.UnionType):
        choices = [choice for choice in member.types if not isinstance(choice, inspect.NoneType)]
        member = choices[0] if len(choices) == 1 else None
    return member.type if isinstance(member, inspect.Metadata) else member


def _shown(value: object) -> str:
    if value is None:
        return "empty"
    if isinstance(value, list | dict):
        return f"a {type(value).__name__}"
    return repr(value)[:_MOST_SHOWN_CHARACTERS]

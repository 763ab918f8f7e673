"""What a pole and a receiver say to each other, as MessagePack maps. docs/delivery.md is the reference."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import msgpack

VERSION = 1
MOST_BYTES = 4 * 2**20
MOST_REPLY_BYTES = 1024
_FIELDS: dict[str, dict[str, Any]] = {
    # From the pole:
    "heartbeat": {"counts": dict},
    "delivery": {"id": str, "clock": str, "after_clock_s": float | None, "key": bytes, "sealed": bytes},
    # From the receiver:
    "clock": {"clock": str},
    "ack": {"id": str},
    "refused": {"id": str, "reason": str},
    # Sealed inside a delivery:
    "eye": {"id": str, "passage": str, "side": str, "replayed": bool, "lens": dict, "frames": list},
}


class WireError(ValueError):
    pass


def encode(kind: str, **fields: Any) -> bytes:
    return bytes(msgpack.packb({"version": VERSION, "type": kind, **fields}))


def decode(data: bytes, *kinds: str) -> Mapping[str, Any]:
    """A message of one of these kinds, with the fields that its kind must have. Others may follow."""
    try:
        message = msgpack.unpackb(data, max_array_len=64, max_map_len=64, max_str_len=256, max_ext_len=0)
    except (ValueError, msgpack.UnpackException) as error:
        raise WireError(f"not MessagePack: {error}") from None
    if not isinstance(message, dict) or message.get("version") != VERSION or message.get("type") not in kinds:
        raise WireError(f"not version {VERSION} of: {', '.join(kinds)}")
    for name, expected in _FIELDS[message["type"]].items():
        value = message.get(name, ...)
        if not isinstance(value, expected) or (isinstance(value, float) and not math.isfinite(value)):
            raise WireError(f"a bad {name}")
        if name == "id" and not re.fullmatch("[0-9a-f]{32}", value):  # it becomes part of a file's name
            raise WireError("a bad id")
    return message

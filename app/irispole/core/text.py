"""Text and YAML files that people write."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import yaml

from irispole.core.errors import UsageError

MOST_YAML_BYTES = 2**16
MOST_TEXT_BYTES = 2**27


def read_bytes(path: Path, most_bytes: int, what: str = "") -> bytes:
    """The limit holds for a device or a pipe too, whose size says nothing."""
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise UsageError(f"cannot read {what}{path}: {error.strerror}") from None
    if len(content) > most_bytes:
        raise UsageError(f"{path} is too large: a file of its kind holds at most {most_bytes >> 10:,} KiB")
    return content


def read_text(path: Path, most_bytes: int = MOST_TEXT_BYTES) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, most_bytes)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None


class Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, name: str, loader: type[Loader] = Loader) -> Any:
    try:
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{name}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid YAML: {error}") from None


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path, MOST_YAML_BYTES), str(path))

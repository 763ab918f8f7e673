"""Label Studio's own JSON. Its other exports lose a painted mask's holes, or the name of its picture."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from irispole.core.errors import UsageError
from irispole.core.geometry import Box
from irispole_models.data.labels.pictures import PictureFinder
from irispole_models.data.labels.shapes import (
    LabelledPicture,
    Runs,
    Shape,
    Size,
    bounds,
    class_name,
    corners,
    ellipse,
    not_readable,
    turned,
)

_CHANNELS = 4  # a brush paints RGBA, and its alpha is the mask
_LENGTH_BITS = (3, 4, 8, 16)  # of the four sizes of run that a brush's header offers
_LABELS = ("rectanglelabels", "polygonlabels", "ellipselabels", "brushlabels", "labels")


def is_tasks(content: Any) -> bool:
    return isinstance(content, list) and any(isinstance(task, dict) and "data" in task for task in content)


def read(file: Path, tasks: Sequence[Mapping[str, Any]], finder: PictureFinder) -> Iterator[LabelledPicture]:
    """Each task's last annotation. A task that was skipped or never opened says nothing."""
    for number, task in enumerate(tasks, 1):
        try:
            done = [each for each in task.get("annotations") or [] if not each.get("was_cancelled")]
            if not done:
                continue
            # One region may be two results, of which only the one with the label counts.
            results = [each for each in done[-1]["result"] if each.get("type") in _LABELS]
            shapes = tuple(_shape(result) for result in results)
            data = task["data"]
            reference = str(data["image"] if "image" in data else next(iter(data.values()), ""))
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
            raise not_readable(f"{file}, task {number},", "a task of Label Studio", error) from None
        yield LabelledPicture(finder.find(reference, file), shapes, file)


def _shape(result: Mapping[str, Any]) -> Shape:
    value = result["value"]
    if not value[result["type"]]:
        raise ValueError("a region has no label")
    label = class_name(value[result["type"]][0])
    columns, rows = size = result["original_width"], result["original_height"]
    if "rle" in value:
        return Shape(label, None, _brush_runs(value["rle"], (rows, columns)))
    percent_px = np.array(size) / 100
    if "points" in value:
        return Shape.outlined(label, value["points"] * percent_px, size)
    x, y = (value["x"], value["y"]) * percent_px
    rotation = value.get("rotation") or 0
    if "radiusX" in value:
        outline = ellipse(x, y, *((value["radiusX"], value["radiusY"]) * percent_px))
        return Shape.outlined(label, turned(outline, (x, y), rotation), size)
    width, height = (value["width"], value["height"]) * percent_px
    return Shape.boxed(
        label, bounds(turned(corners(Box(x, y, x + width, y + height)), (x, y), rotation)), size
    )


def _brush_runs(packed: Sequence[int], shape: tuple[int, int]) -> Runs:
    """After a header, each run is a bit for whether it repeats one word, its length, and its words."""
    bits = io.StringIO("".join(f"{byte:08b}" for byte in bytes(packed)))

    def take(count: int) -> int:
        digits = bits.read(count)
        if len(digits) < count:
            raise ValueError("a painted mask is cut short")
        return int(digits, 2)

    total, word_bits = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in _LENGTH_BITS]
    if total != _CHANNELS * shape[0] * shape[1] or word_bits > 8:
        raise ValueError("a painted mask is not the size of its picture")
    words: list[int] = []
    repeats: list[int] = []
    while total > 0:
        is_repeated, length = take(1), take(length_bits[take(2)]) + 1
        words += [take(word_bits) for _ in range(1 if is_repeated else length)]
        repeats += [length] if is_repeated else [1] * length
        total -= length
    alpha = np.repeat(np.array(words, np.uint8), repeats).reshape(*shape, _CHANNELS)[..., -1]
    return Runs.of(alpha > alpha.max() // 2)


def _brush_bytes(runs: Runs) -> list[int]:
    """Every run repeats one word, and has the longest size of length."""
    size, longest = len(_LENGTH_BITS) - 1, 2 ** _LENGTH_BITS[-1]
    lengths = (_CHANNELS * Runs.of(runs.drawn(runs.shape)).lengths).tolist()
    fields = [f"{sum(lengths):032b}", f"{8 - 1:05b}", *(f"{count - 1:04b}" for count in _LENGTH_BITS)]
    for turn, length in enumerate(lengths):
        for start in range(0, length, longest):
            fields.append(f"1{size:02b}{min(length - start, longest) - 1:016b}{255 * (turn % 2):08b}")
    return np.packbits(np.frombuffer("".join(fields).encode(), np.uint8) - ord("0")).tolist()


def write(
    file: Path,
    root: Path,
    classes: Sequence[str],
    pictures: Sequence[LabelledPicture],
    sizes: Mapping[Path, Size],
) -> None:
    """Tasks whose pictures are local files below `root`, and beside them the labelling interface."""
    tasks = []
    for number, picture in enumerate(pictures, 1):
        results = [
            {"id": f"{number}-{index}", **_result(shape, sizes[picture.image])}
            for index, shape in enumerate(picture.shapes)
        ]
        address = f"/data/local-files/?d={quote(picture.image.relative_to(root).as_posix())}"
        tasks.append({"data": {"image": address}, "annotations": [{"result": results}]})
    tag = "RectangleLabels" if "eye" in classes else "BrushLabels"
    labels = "".join(f'    <Label value="{name}"/>\n' for name in classes)
    interface = (
        '<View>\n  <Image name="image" value="$image" zoom="true" zoomControl="true"/>\n'
        f'  <{tag} name="label" toName="image">\n{labels}  </{tag}>\n</View>\n'
    )
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(tasks), encoding="utf-8")
    file.with_suffix(".xml").write_text(interface, encoding="utf-8")


def _result(shape: Shape, size: Size) -> dict[str, Any]:
    value: dict[str, Any]
    if isinstance(shape.region, Runs):
        kind, value = "brushlabels", {"format": "rle", "rle": _brush_bytes(shape.region)}
    else:
        assert shape.box is not None
        box = Box(*(100 * edge for edge in shape.box))
        kind = "rectanglelabels"
        value = {"x": box.x0, "y": box.y0, "width": box.width, "height": box.height, "rotation": 0}
    return {
        "type": kind,
        "value": {**value, kind: [shape.label]},
        "from_name": "label",
        "to_name": "image",
        "original_width": size[0],
        "original_height": size[1],
        "image_rotation": 0,
    }


def refuse_nameless_masks(root: Path) -> None:
    if any(root.glob("task-*-annotation-*")):
        raise UsageError(
            f"{root}: Label Studio's PNG and NumPy exports do not say which picture a mask is of; export JSON"
        )

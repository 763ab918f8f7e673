"""XML: CVAT's own format for images, and the boxes of Pascal VOC."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from irispole.core.errors import UsageError
from irispole.core.geometry import Box
from irispole.core.text import MOST_TEXT_BYTES, read_bytes, read_text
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
from irispole_models.data.splits import split_among

_CVAT_SHAPES = ("box", "polygon", "ellipse", "mask")


def is_cvat(file: Path) -> bool:
    return b"<annotations" in read_bytes(file, MOST_TEXT_BYTES)


def read(file: Path, finder: PictureFinder) -> Iterator[LabelledPicture]:
    try:
        document = ElementTree.fromstring(read_text(file))
        if document.tag == "annotation":
            yield LabelledPicture(finder.find(_text(document, "filename"), file), _voc_shapes(document), file)
        elif document.find("track") is not None:
            raise UsageError(f"{file} holds tracks; export it as 'CVAT for images', not 'CVAT for video'")
        for image in document.findall("image"):
            size = float(image.attrib["width"]), float(image.attrib["height"])
            shapes = tuple(_cvat_shape(element, size) for element in image if element.tag in _CVAT_SHAPES)
            split = split_among([image.get("subset", "")])
            yield LabelledPicture(finder.find(image.attrib["name"], file), shapes, file, split)
    except (ElementTree.ParseError, KeyError, ValueError, ArithmeticError) as error:
        raise not_readable(file, "CVAT's or Pascal VOC's XML", error) from None


def _cvat_shape(element: Element, size: Size) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [float(element.attrib[name]) for name in names]

    label, rotation = class_name(element.attrib["label"]), float(element.get("rotation", 0))
    if element.tag == "box":
        box = Box(*numbers("xtl", "ytl", "xbr", "ybr"))
        return Shape.boxed(label, bounds(turned(corners(box), (box.x, box.y), rotation)), size)
    if element.tag == "ellipse":
        x, y, x_radius, y_radius = numbers("cx", "cy", "rx", "ry")
        return Shape.outlined(label, turned(ellipse(x, y, x_radius, y_radius), (x, y), rotation), size)
    if element.tag == "polygon":
        return Shape.outlined(
            label, np.array(element.attrib["points"].replace(";", ",").split(","), float), size
        )
    left, top, columns, rows = map(int, numbers("left", "top", "width", "height"))
    lengths = np.array([int(length) for length in element.attrib["rle"].split(",")], np.int64)
    return Shape(label, None, Runs(lengths, (rows, columns), corner=(left, top)))


def _voc_shapes(document: Element) -> tuple[Shape, ...]:
    shapes = []
    for element in document.findall("object"):
        size = float(_text(document, "size/width")), float(_text(document, "size/height"))
        edges = (float(_text(element, f"bndbox/{edge}")) for edge in ("xmin", "ymin", "xmax", "ymax"))
        shapes.append(Shape.boxed(class_name(_text(element, "name")), Box(*edges), size))
    return tuple(shapes)


def _text(element: Element, path: str) -> str:
    text = element.findtext(path)
    if not text:
        raise KeyError(path)
    return text.strip()

"""Eyes in a thumbnail: decoding YOLOX's heads, and the rule that an iris lies inside an eye."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irispole.core.geometry import Box, Gray, Ints, Placement
from irispole.core.interfaces import THUMBNAIL_PX, Engine
from irispole.vision.resample import standardise

CLASSES = ("eye", "iris")
EYE, IRIS = range(2)
EYE_PER_IRIS = 2.5  # an eye's box is about this many irises wide
_MOST_CELLS = 64  # bounds the work on a frame, whatever it shows
_SAME_OBJECT_IOU = 0.3
_STRIDES = 8, 16, 32  # thumbnail pixels to a cell of each head. A trimmed network lacks the last


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float


@dataclass(frozen=True)
class Candidate:
    """A possible eye, and what became of it."""

    eye_box: Box | None
    iris_box: Box | None
    score: float
    rejected: str | None = None
    passage: int | None = None
    side: str | None = None
    focus: float | None = None

    def placed(self, placement: Placement) -> Candidate:
        eye, iris = (box and placement.box(box) for box in (self.eye_box, self.iris_box))
        return Candidate(eye, iris, self.score, self.rejected)


def head_names(stride: int) -> tuple[str, str, str]:
    """The outputs at one stride. No name contains another, since VART looks them up by substring."""
    return f"box_s{stride:02}", f"object_s{stride:02}", f"class_s{stride:02}"


def network_input(thumbnail: Gray) -> NDArray[np.int8]:
    """A smaller thumbnail sits in the top-left corner, on its own mean level."""
    pixels = np.zeros((1, THUMBNAIL_PX, THUMBNAIL_PX, 1), np.int8)
    pixels[0, : thumbnail.shape[0], : thumbnail.shape[1], 0] = standardise(thumbnail)
    return pixels


def detect(engine: Engine, thumbnail: Gray, least_score: float) -> tuple[list[Detection], list[Detection]]:
    """The eyes and the irises, best first, in the thumbnail's pixels."""
    answers = zip(engine.outputs, engine.run(network_input(thumbnail)), strict=True)
    outputs = {tensor.name: _Output(values, 2.0**-tensor.fix_point) for tensor, values in answers}
    rows, columns = thumbnail.shape
    found: dict[int, list[_Proposal]] = {EYE: [], IRIS: []}
    for stride in _STRIDES:
        for kind, proposal in _proposals(outputs, stride, least_score):
            in_picture = -0.5 < proposal.x < columns and -0.5 < proposal.y < rows  # and not in the padding
            if proposal.score >= least_score and in_picture:
                found[kind].append(proposal)
    return _merge(found[EYE]), _merge(found[IRIS])


def merged(detections: list[Detection]) -> list[Detection]:
    """One detection per object. Its box averages those that overlap, which steadies it."""
    return _merge([_Proposal(d.score, d.box.x, d.box.y, d.box.width, d.box.height) for d in detections])


class _Output(NamedTuple):
    """One of the network's tensors. A real value is an integer times the unit."""

    integers: NDArray[np.int8]
    unit: float


class _Proposal(NamedTuple):
    """One cell's opinion. It is no `Box`, whose computed centre and size would double a frame's cost."""

    score: float
    x: float
    y: float
    width: float
    height: float


def _proposals(
    outputs: Mapping[str, _Output], stride: int, least_score: float
) -> Iterator[tuple[int, _Proposal]]:
    """The class and box of each cell of one head that may hold an object."""
    if head_names(stride)[0] not in outputs:
        return
    boxes, objects, classes = (outputs[name] for name in head_names(stride))
    cells = _likely_cells(objects, least_score)
    shapes = boxes.integers.reshape(-1, 4).take(cells, 0) * boxes.unit
    object_logits = objects.integers.take(cells) * objects.unit
    class_logits = classes.integers.reshape(-1, len(CLASSES)).take(cells, 0) * classes.unit
    cells_across = boxes.integers.shape[2]
    for cell, (dx, dy, log_width, log_height), object_logit, logits in zip(
        cells.tolist(), shapes.tolist(), object_logits.tolist(), class_logits.tolist(), strict=True
    ):
        kind = IRIS if logits[IRIS] > logits[EYE] else EYE
        score = 1 / ((1 + math.exp(-object_logit)) * (1 + math.exp(-logits[kind])))  # two sigmoids' product
        row, column = divmod(cell, cells_across)
        x, y = (column + 0.5 + dx) * stride - 0.5, (row + 0.5 + dy) * stride - 0.5
        yield kind, _Proposal(score, x, y, math.exp(log_width) * stride, math.exp(log_height) * stride)


def _likely_cells(objects: _Output, least_score: float) -> Ints:
    """The limit is turned into the network's integers, so that an empty frame costs one comparison."""
    integers = objects.integers.ravel()
    least_logit = math.log(least_score / (1 - least_score))
    cells = np.flatnonzero(integers >= math.ceil(least_logit / objects.unit))
    if len(cells) > _MOST_CELLS:
        cells = cells[integers[cells].argsort(kind="stable")[-_MOST_CELLS:]]
    return cells


def _merge(proposals: list[_Proposal]) -> list[Detection]:
    """The best proposal takes in all that overlap it, and so on until none is left."""
    waiting, objects = sorted(proposals, key=attrgetter("score"), reverse=True), []
    while waiting:
        best, same, others = waiting[0], list[_Proposal](), list[_Proposal]()
        for proposal in waiting:
            (same if _same_object(best, proposal) else others).append(proposal)
        objects.append(Detection(_mean_box(same), best.score))
        waiting = others
    return objects


def _same_object(a: _Proposal, b: _Proposal) -> bool:
    across = (a.width + b.width) / 2 - abs(a.x - b.x)
    if across <= 0:
        return False
    down = (a.height + b.height) / 2 - abs(a.y - b.y)
    shared = min(across, a.width, b.width) * min(down, a.height, b.height)
    return shared > _SAME_OBJECT_IOU * (a.width * a.height + b.width * b.height - shared)


def _mean_box(proposals: list[_Proposal]) -> Box:
    total = sum_x = sum_y = sum_width = sum_height = 0.0
    for score, x, y, width, height in proposals:
        weight = score * score
        total += weight
        sum_x += weight * x
        sum_y += weight * y
        sum_width += weight * width
        sum_height += weight * height
    return Box.around(sum_x / total, sum_y / total, sum_width / total, sum_height / total)


def pair(eyes: list[Detection], irises: list[Detection], confidence: float) -> list[Candidate]:
    """Gives each eye its best iris. An iris counts only inside an eye, and both must be confident."""
    free = list(eyes)
    candidates = []
    for iris in irises:
        box = iris.box
        eye = next((e for e in free if e.box.contains(box.x, box.y) and e.box.width > box.width), None)
        if eye is None:
            candidates.append(Candidate(None, box, iris.score, "iris_outside_eye"))
            continue
        free.remove(eye)
        score = min(eye.score, iris.score)
        candidates.append(Candidate(eye.box, box, score, None if score >= confidence else "low_score"))
    return candidates + [Candidate(eye.box, None, eye.score, "eye_without_iris") for eye in free]

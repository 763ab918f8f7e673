"""Engines with no network, for the suites that run where onnxruntime does not."""

import math

import cv2
import numpy as np

from irispole.core.interfaces import Tensor
from irispole.vision.detect import head_names


class ScriptedDetector:
    """Reports the (class, box, logit) that `find` returns for an input, as YOLOX's heads would."""

    input = Tensor("pixels", (1, 256, 256, 1), 5)
    outputs = tuple(
        Tensor(name, (1, 256 // stride, 256 // stride, depth), fix_point)
        for stride in (8, 16)
        for name, depth, fix_point in zip(head_names(stride), (4, 1, 2), (5, 4, 4), strict=True)
    )

    def __init__(self, find):
        self.find = find

    def run(self, pixels):
        heads = [np.full(tensor.shape, -128, np.int8) for tensor in self.outputs]
        for kind, box, logit in self.find(pixels[0, :, :, 0]):
            stride, (boxes, objects, classes) = (8, heads[:3]) if kind else (16, heads[3:])
            x, y = (box.x + 0.5) / stride, (box.y + 0.5) / stride
            cell = 0, int(y), int(x)
            sizes = math.log(box.width / stride), math.log(box.height / stride)
            boxes[cell] = np.rint(32 * np.array([x % 1 - 0.5, y % 1 - 0.5, *sizes]))
            objects[cell], classes[cell][kind] = round(16 * logit), 127
        return heads


class ThresholdSegmenter:
    """Right for `shapes.plain_eye`: the pupil is darkest, and the iris between it and the rest."""

    input = Tensor("pixels", (1, 128, 128, 1), 5)
    outputs = (Tensor("logits", (1, 64, 64, 2), 3),)

    def run(self, pixels):
        view = cv2.resize(pixels[0, :, :, 0].astype(np.float32), (64, 64), interpolation=cv2.INTER_AREA)
        level = (view - view.min()) / max(np.ptp(view), 1)
        return [(300 * np.dstack([0.76 - level, 0.26 - level])).clip(-128, 127).astype(np.int8)[None]]


class FilterEncoder:
    """Gives the texture's slopes and curvatures as features, and trusts them all."""

    input = Tensor("pixels", (1, 32, 288, 2), 5)
    outputs = (Tensor("code", (1, 16, 144, 5), 5),)

    def run(self, pixels):
        detail = cv2.resize(pixels[0, :, :, 0].astype(np.float32), (144, 16), interpolation=cv2.INTER_AREA)
        features = [cv2.Sobel(detail, -1, *orders) / 6 for orders in ((1, 0), (0, 1), (2, 0), (1, 1))]
        return [np.dstack([*features, np.full_like(detail, 127)]).clip(-128, 127).astype(np.int8)[None]]

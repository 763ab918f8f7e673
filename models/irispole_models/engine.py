"""The engine of a PC: onnxruntime, computing exactly what the DPU would."""

from __future__ import annotations

import os

import numpy as np
from numpy.typing import NDArray

from irispole.core.bundle import Bundle
from irispole_models.quant.integer import IntegerGraph
from irispole_models.quant.to_onnx import to_onnx

# Unless told before it loads, onnxruntime reports its use to Microsoft and leaves a file in /tmp.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime


class OnnxEngine:
    def __init__(self, model: IntegerGraph) -> None:
        self.input, self.outputs = model.tensors
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # each daemon has one core
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(to_onnx(model), options, ["CPUExecutionProvider"])
        self.run(np.zeros(self.input.shape, np.int8))  # the first run allocates, and would miss a frame

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> OnnxEngine:
        return cls(IntegerGraph.from_bundle(bundle))

    def run(self, pixels: NDArray[np.int8]) -> list[NDArray[np.int8]]:
        return list(self._session.run(None, {self.input.name: pixels}))

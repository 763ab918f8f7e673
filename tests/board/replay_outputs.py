"""The pole's command with networks on file: replay_outputs.py keep|play FOLDER ARGUMENT...

`keep` runs onnxruntime and writes down what it answers. `play` gives those answers, in the same order.
"""

import itertools
import json
import os
import sys
from dataclasses import astuple
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
import numpy as np

from irispole.cli import main
from irispole.core.interfaces import Tensor
from irispole.wiring.platform import Platform

MODE, FOLDER = sys.argv.pop(1), Path(sys.argv.pop(1))


class Kept:
    def __init__(self, bundle):
        from irispole_models.engine import OnnxEngine

        self._engine, self._task, self._calls = OnnxEngine.from_bundle(bundle), bundle.task, itertools.count()
        self.input, self.outputs = self._engine.input, self._engine.outputs
        (FOLDER / f"{bundle.task}.json").write_text(
            json.dumps(list(map(astuple, (self.input, *self.outputs))))
        )

    def run(self, pixels):
        outputs = self._engine.run(pixels)
        np.savez(FOLDER / f"{self._task}-{next(self._calls)}.npz", *outputs)
        return outputs


class Played:
    def __init__(self, bundle):
        self._task, self._calls = bundle.task, itertools.count()
        tensors = json.loads((FOLDER / f"{bundle.task}.json").read_text())
        self.input, *self.outputs = (Tensor(name, tuple(shape), point) for name, shape, point in tensors)

    def run(self, pixels):
        with np.load(FOLDER / f"{self._task}-{next(self._calls)}.npz") as outputs:
            return list(outputs.values())


class OnFile(Platform):
    config_file = None
    model_folder = FOLDER

    def open_engine(self, bundle):
        return {"keep": Kept, "play": Played}[MODE](bundle)


main(obj=lambda: OnFile)

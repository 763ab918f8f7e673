"""Hashes of what a network was given and what it answered, to compare two machines exactly."""

from __future__ import annotations

import hashlib

import numpy as np
from numpy.typing import NDArray

from irispole.core.interfaces import Engine
from irispole.results.folder import ResultsFolder, trace_file


class Traced:
    def __init__(self, engine: Engine, folder: ResultsFolder, task: str) -> None:
        self.input, self.outputs = engine.input, engine.outputs
        self._engine, self._folder, self._file = engine, folder, trace_file(task)
        folder.touch(self._file)

    def run(self, pixels: NDArray[np.int8]) -> list[NDArray[np.int8]]:
        outputs = self._engine.run(pixels)
        by_name = dict(zip((tensor.name for tensor in self.outputs), outputs, strict=True))
        answer = b"".join(by_name[name].tobytes() for name in sorted(by_name))
        digests = (hashlib.sha256(data).hexdigest() for data in (pixels.tobytes(), answer))
        self._folder.append(self._file, dict(zip(("input", "outputs"), digests, strict=True)))
        return outputs

"""The engine of a pole: one network on one DPU core, through AMD's VART.

VART aborts the process where another library would raise, so all that it would abort on is checked first.
"""

from __future__ import annotations

import fcntl
import json
import os
import struct
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irispole.core.bundle import XMODEL_FILE, Bundle
from irispole.core.errors import IrispoleError, UsageError
from irispole.core.interfaces import Tensor

DEVICE = Path("/dev/dpu")

# From the kernel's drivers/misc/xlnx_dpu.h. Both only read a register, so a running network is undisturbed.
_DPUIOC_G_INFO = 0x80044404  # _IOR('D', 4, u32); the low four bits count the cores
_DPUIOC_G_TGTID = 0x80084405  # _IOR('D', 5, u64); the fingerprint

_RECOMPILE = "run `make xmodel` with this bitstream's arch.json, and install both together"


class MisfitError(IrispoleError):
    """A compiled graph is not one that the pole can run."""


@dataclass(frozen=True)
class _Network:
    graph: Any  # owns the subgraph, and must outlive its runner
    subgraph: Any
    input: Tensor
    outputs: dict[str, Tensor]  # by the compiler's names, in the bundle's order


class DpuEngine:
    """A process can have only one core: VART reads its choice once."""

    def __init__(self, bundle: Bundle, core: int) -> None:
        self._network = _checked_network(bundle, core)
        self.input, self.outputs = self._network.input, tuple(self._network.outputs.values())

        os.environ["XLNX_DPU_DEVICE_CORES"] = str(core)  # or every process would take core 0
        import vart

        self._runner = vart.Runner.create_runner(self._network.subgraph, "run")
        # VART checks neither shape nor strides, so it only ever sees these arrays.
        self._pixels = np.zeros(self.input.shape, np.int8)
        results = {name: np.zeros(tensor.shape, np.int8) for name, tensor in self._network.outputs.items()}
        self._results = list(results.values())
        self._results_in_runner_order = [results[tensor.name] for tensor in self._runner.get_output_tensors()]

    def run(self, pixels: NDArray[np.int8]) -> list[NDArray[np.int8]]:
        if pixels.shape != self.input.shape:
            raise ValueError(f"the network takes {self.input.shape}, not {pixels.shape}")
        np.copyto(self._pixels, pixels, casting="no")
        job = self._runner.execute_async([self._pixels], self._results_in_runner_order)  # blocks
        self._runner.wait(job)  # frees what VART wrapped the arrays in
        return list(self._results)


def check_model(bundle: Bundle, core: int) -> None:
    """Raises if the bundle cannot run on that core. It runs nothing, and is safe beside the daemons."""
    _checked_network(bundle, core)


def _checked_network(bundle: Bundle, core: int) -> _Network:
    if XMODEL_FILE not in bundle.files:
        raise UsageError(f"the {bundle.task} is not compiled for the DPU; {_RECOMPILE}")
    cores, fingerprint = _describe_device()
    if core not in range(cores):
        raise UsageError(f"there is no DPU core {core}: the bitstream has {cores}; see board/dpu.tcl")
    if missing := [name for name in ("xir", "vart") if find_spec(name) is None]:
        raise IrispoleError(f"AMD's {missing[0]} module is missing; it comes with the pole's image")

    try:
        network = whole_network(bundle, _deserialize(bundle))
    except MisfitError as error:
        raise UsageError(f"{error}; {_RECOMPILE}") from None
    subgraph = network.subgraph
    compiled_for = subgraph.get_attr("dpu_fingerprint") if subgraph.has_attr("dpu_fingerprint") else 0
    if compiled_for != fingerprint:
        raise UsageError(
            f"the {bundle.task} is compiled for the DPU fingerprint {compiled_for:#x}, "
            f"but the bitstream's is {fingerprint:#x}; {_RECOMPILE}"
        )
    return network


def whole_network(bundle: Bundle, graph: Any) -> _Network:
    """The bundle's network in a compiled XIR graph. All of it must be on the DPU, in one piece."""
    parts = graph.get_root_subgraph().toposort_child_subgraph()
    on_dpu = [part for part in parts if part.has_attr("device") and part.get_attr("device") == "DPU"]
    if len(on_dpu) != 1:
        raise MisfitError(f"the {bundle.task} has {len(on_dpu)} DPU subgraphs instead of one")
    subgraph = on_dpu[0]
    layers = json.loads(bundle.files["graph.json"])
    read = {name for layer in layers for name in layer["inputs"]}
    ends = [layer for layer in layers if layer["name"] not in read]
    (pixels,) = _match(bundle, layers[:1], subgraph.get_input_tensors()).values()
    return _Network(graph, subgraph, pixels, _match(bundle, ends, subgraph.get_output_tensors()))


def _describe_device() -> tuple[int, int]:
    """How many cores the DPU has, and its fingerprint."""
    try:
        with DEVICE.open("r+b", buffering=0) as device:
            (info,) = struct.unpack("I", fcntl.ioctl(device, _DPUIOC_G_INFO, bytes(4)))
            (fingerprint,) = struct.unpack("Q", fcntl.ioctl(device, _DPUIOC_G_TGTID, bytes(8)))
    except FileNotFoundError:
        raise IrispoleError(
            f"there is no {DEVICE}: on a pole, run `irispole load-fabric` and look for xlnx-dpu in dmesg"
        ) from None
    except OSError as error:
        raise IrispoleError(f"cannot use {DEVICE}: {error.strerror}; run as root or as irispole") from None
    return info & 0xF, fingerprint


def _deserialize(bundle: Bundle) -> Any:
    import xir

    with os.fdopen(os.memfd_create(XMODEL_FILE), "wb") as file:  # XIR reads only paths; disks may be full
        file.write(bundle.files[XMODEL_FILE])
        file.flush()
        path = f"/proc/self/fd/{file.fileno()}"
        # A damaged file aborts its reader, so another process reads it first.
        trial = [sys.executable, "-c", "import sys, xir; xir.Graph.deserialize(sys.argv[1])", path]
        if subprocess.run(trial, pass_fds=[file.fileno()], capture_output=True, check=False).returncode:
            raise UsageError(f"the {bundle.task}'s {XMODEL_FILE} is damaged; {_RECOMPILE}")
        return xir.Graph.deserialize(path)


def _match(bundle: Bundle, layers: list[dict[str, Any]], compiled: Iterable[Any]) -> dict[str, Tensor]:
    """Each layer's tensor, by its compiled name: the layer's own with a suffix."""
    unmatched, matched = {tensor.name: tensor for tensor in compiled}, {}
    for layer in layers:
        shape = (1, layer["size_px"], layer["size_px"] * layer.get("aspect", 1), layer["channels"])
        names = [name for name in unmatched if name.startswith(layer["name"])]
        if len(names) == 1 and tuple(unmatched[names[0]].dims) == shape:
            matched[names[0]] = Tensor(layer["name"], shape, unmatched.pop(names[0]).get_attr("fix_point"))
    if unmatched or len(matched) < len(layers):
        raise MisfitError(
            f"the {bundle.task}'s {XMODEL_FILE} is of another network, or has left layers to the CPU: "
            f"the DPU should have {', '.join(layer['name'] for layer in layers)}, in the bundle's shapes"
        )
    return matched

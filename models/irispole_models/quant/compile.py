"""Compiles a bundle for one bitstream's DPUs, with AMD's vai_c_xir."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from irispole.core.bundle import XMODEL_FILE, Bundle
from irispole.core.errors import IrispoleError, UsageError
from irispole.hardware.dpu import whole_network
from irispole_models.quant.integer import IntegerGraph
from irispole_models.quant.to_xir import import_xir, write_xir


def compiled(bundle: Bundle, arch: Path, compiler: str, scratch: Path) -> Bundle:
    """The bundle with its xmodel. `scratch` must be a folder that the compiler can see."""
    command = shlex.split(compiler)
    if not command or not shutil.which(command[0]):
        raise UsageError(
            f"{compiler} is not on the PATH; it comes with AMD's Vitis AI 3.5 (see docs/models.md)"
        )
    if not arch.is_file():
        raise UsageError(f"{arch} is missing; 'make bitstream' writes it")
    with tempfile.TemporaryDirectory(dir=scratch.absolute()) as name:
        folder = Path(name)
        write_xir(IntegerGraph.from_bundle(bundle), folder / "quantised.xmodel")
        arguments = ["-x", folder / "quantised.xmodel", "-a", arch.absolute(), "-o", folder, "-n", "compiled"]
        result, xmodel = (
            subprocess.run([*command, *map(str, arguments)], check=False),
            folder / "compiled.xmodel",
        )
        if result.returncode or not xmodel.is_file():
            raise IrispoleError(
                f"{compiler} failed on the {bundle.task}, with exit status {result.returncode}"
            )
        whole_network(bundle, import_xir().Graph.deserialize(str(xmodel)))  # the pole's own check
        return replace(bundle, files={**bundle.files, XMODEL_FILE: xmodel.read_bytes()})

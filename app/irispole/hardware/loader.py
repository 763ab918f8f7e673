"""Programs the fabric, then tells Linux what is in it. Run once, as root, at boot."""

from __future__ import annotations

import os
from pathlib import Path

from irispole.core.errors import IrispoleError, UsageError

_OVERLAYS = "sys/kernel/config/device-tree/overlays"


def load_fabric(bitstream: Path, root: Path = Path("/")) -> bool:
    """Loads a .bit with the .hwh and .dtbo beside it. False if it was loaded already.

    A loaded fabric is left alone: programming it under the bound DPU driver could hang the bus.
    """
    overlay = bitstream.with_suffix(".dtbo")
    for path in (bitstream, bitstream.with_suffix(".hwh"), overlay):
        if not path.is_file():
            raise UsageError(f"{path} is missing; `make bitstream` builds the .bit, .hwh and .dtbo together")
    if bitstream.with_suffix(".xsa").exists():
        raise UsageError(f"move {bitstream.with_suffix('.xsa')} away: pynq would read it instead of the .hwh")
    if not (root / _OVERLAYS).is_dir():
        raise IrispoleError(f"/{_OVERLAYS} is missing: this needs a pole's kernel, with configfs mounted")
    status = root / _OVERLAYS / overlay.stem / "status"
    if status.exists() and status.read_text().strip() == "applied":
        return False

    os.environ.setdefault("XILINX_XRT", "/usr")  # without it pynq finds no device
    try:
        import pynq

        # This sets the clocks and port widths, programs the fabric and only then inserts the overlay.
        pynq.Overlay(str(bitstream.resolve()), dtbo=str(overlay.resolve()))
    except ImportError as error:
        raise IrispoleError(f"pynq 3.0.1 is needed to load the fabric: {error}") from None
    except (OSError, RuntimeError) as error:
        raise IrispoleError(
            f"pynq could not load {bitstream}: {error} (it needs root, XRT, zocl and xclbinutil)"
        ) from None
    except Exception as error:  # it passes on whatever its parsers raise, such as KeyError and ValueError
        raise IrispoleError(
            f"pynq could not read {bitstream} or the .hwh beside it: {type(error).__name__}: {error}; "
            "both must come whole from one `make bitstream`"
        ) from None
    return True

import os
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from irispole.core.errors import IrispoleError
from irispole.hardware.loader import load_fabric


@pytest.fixture
def overlay(monkeypatch):
    overlay = mock.Mock()
    monkeypatch.setitem(sys.modules, "pynq", SimpleNamespace(Overlay=overlay))
    with mock.patch.dict(os.environ):
        yield overlay


@pytest.fixture
def overlays(tmp_path):
    folder = tmp_path / "sys/kernel/config/device-tree/overlays"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def bitstream(tmp_path, overlays):
    for suffix in ("bit", "hwh", "dtbo"):
        (tmp_path / f"irispole.{suffix}").touch()
    return tmp_path / "irispole.bit"


def test_pynq_gets_the_bitstream_and_its_overlay(tmp_path, bitstream, overlay):
    assert load_fabric(bitstream, tmp_path)
    overlay.assert_called_once_with(str(bitstream), dtbo=str(tmp_path / "irispole.dtbo"))
    assert "XILINX_XRT" in os.environ


def test_a_loaded_fabric_is_left_alone(tmp_path, bitstream, overlays, overlay):
    (overlays / "irispole").mkdir()
    (overlays / "irispole/status").write_text("applied\n")
    assert not load_fabric(bitstream, tmp_path)
    overlay.assert_not_called()


@pytest.mark.parametrize("suffix", [".bit", ".hwh", ".dtbo"])
def test_nothing_is_programmed_when_a_file_is_missing(tmp_path, bitstream, overlay, suffix):
    bitstream.with_suffix(suffix).unlink()
    with pytest.raises(IrispoleError, match=f"irispole{suffix} is missing"):
        load_fabric(bitstream, tmp_path)
    overlay.assert_not_called()


def test_failures_name_their_cause(tmp_path, bitstream, overlay):
    with pytest.raises(IrispoleError, match="configfs"):
        load_fabric(bitstream, tmp_path / "a PC")
    overlay.side_effect = RuntimeError("No Devices Found")
    with pytest.raises(IrispoleError, match="No Devices Found"):
        load_fabric(bitstream, tmp_path)
    for error in (KeyError("ps"), ValueError("Unknown field: 0x0")):
        overlay.side_effect = error
        with pytest.raises(
            IrispoleError, match=rf"could not read .*irispole\.bit .* {type(error).__name__}: "
        ):
            load_fabric(bitstream, tmp_path)
    sys.modules["pynq"] = None
    with pytest.raises(IrispoleError, match=r"pynq 3\.0\.1 is needed"):
        load_fabric(bitstream, tmp_path)
    bitstream.with_suffix(".xsa").touch()
    with pytest.raises(IrispoleError, match=r"instead of the \.hwh"):
        load_fabric(bitstream, tmp_path)

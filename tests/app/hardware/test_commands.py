from click.testing import CliRunner

from irispole.commands import fabric
from irispole.core.errors import IrispoleError


def test_load_fabric_names_the_missing_bitstream(tmp_path):
    error = CliRunner().invoke(fabric.load_fabric, [str(tmp_path / "other.bit")]).exception
    assert isinstance(error, IrispoleError)
    assert "other.bit is missing" in str(error)


def test_check_grabber_says_when_there_is_no_grabber():
    error = CliRunner().invoke(fabric.check_grabber, ["--frames", "2"]).exception
    assert isinstance(error, IrispoleError)
    assert "there is no /dev/irispole-grabber" in str(error)

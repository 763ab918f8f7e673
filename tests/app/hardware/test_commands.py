from click.testing import CliRunner

from irispole.cli import main
from irispole.commands import fabric
from irispole.core.errors import IrispoleError
from irispole.hardware.grabber import Grabber
from irispole.wiring.platform import Platform


def test_load_fabric_names_the_missing_bitstream(tmp_path):
    error = CliRunner().invoke(fabric.load_fabric, [str(tmp_path / "other.bit")]).exception
    assert isinstance(error, IrispoleError)
    assert "other.bit is missing" in str(error)


def test_check_grabber_says_when_there_is_no_grabber():
    error = CliRunner().invoke(fabric.check_grabber, ["--frames", "2"]).exception
    assert isinstance(error, IrispoleError)
    assert "there is no /dev/irispole-grabber" in str(error)


def test_check_grabber_keeps_the_led_dark_when_the_poles_file_says_so(tmp_path, monkeypatch):
    def opened(settings):
        raise IrispoleError(
            f"opened with a strobe of {settings.strobe_us:g} us and a gain of {settings.gain:g}"
        )

    monkeypatch.setattr(Grabber, "open", opened)
    monkeypatch.setattr(Platform, "config_file", tmp_path / "irispole.yaml")
    Platform.config_file.symlink_to("site.yaml")
    assert "cannot read" in CliRunner().invoke(main, ["check-grabber"]).output  # and does not fall back
    (tmp_path / "site.yaml").write_text("sensor: {strobe_us: 0}")
    said = CliRunner().invoke(main, ["check-grabber", "--set=sensor.gain=2"]).output
    assert "a strobe of 0 us and a gain of 2" in said

"""The unit that runs a site's receiver."""

import re
import subprocess
import sys
from pathlib import Path

UNIT = Path(__file__).parents[2] / "host_sim/systemd/irispole-site.service"


def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/irispole/bin/irispole", sys.executable))

    def analyze(*arguments):
        return subprocess.run(
            ["systemd-analyze", *arguments, unit], capture_output=True, text=True, check=True
        )

    assert analyze("verify", "--man=no", "--recursive-errors=no").stderr == ""
    (exposure,) = re.findall(r"exposure level for \S+ (\d+\.\d)", analyze("security", "--offline=yes").stdout)
    assert float(exposure) < 3  # of 10, which is no confinement

"""How the sensor is exposed and lit: the `sensor:` section of the configuration."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from irispole.core.schema import between
from irispole.core.settings import FilePath, Settings

FABRIC_FOLDER = Path("/usr/share/irispole/fabric")
SENSOR_FPS = 47.0  # the most that the sensor gives, and the rate of a recording that states none
STROBE_MAX_US = 2000  # the fabric cuts a longer pulse; here that becomes a message


class SensorSettings(Settings, frozen=True):
    description: FilePath = ""  # empty means the one installed with the bitstream
    test_pattern: bool = False  # frames from the fabric's generator: no sensor, no light
    frame_rate_fps: Annotated[float, between(5, 120)] = SENSOR_FPS
    exposure_us: Annotated[float, between(10, 10_000)] = 1000.0
    gain: Annotated[float, between(1, 64)] = 1.0
    strobe_us: Annotated[float, between(0, STROBE_MAX_US)] = 1100.0  # 0 keeps the LED dark
    strobe_lead_us: Annotated[float, between(-1000, 1000)] = 50.0  # how long before the exposure it lights
    timeout_s: Annotated[float, between(0.25, 60)] = 1.0  # with no good frame for this long, the source fails

    @property
    def description_path(self) -> Path:
        return Path(self.description or FABRIC_FOLDER / "sensor.yaml")

    def __post_init__(self) -> None:
        if self.frame_rate_fps > SENSOR_FPS and not self.test_pattern:
            raise ValueError(f"frame_rate_fps can exceed {SENSOR_FPS:g} only with test_pattern")

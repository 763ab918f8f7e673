"""How the sensor is exposed and lit: the `sensor:` section of the configuration."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from irispole.core.schema import between
from irispole.core.settings import FilePath, Settings

FABRIC_FOLDER = Path("/usr/share/irispole/fabric")
SENSOR_FPS = 47.0  # the most that the sensor gives, and the rate of a recording that states none
STROBE_MAX_US = 2000  # the fabric cuts a longer pulse; here that becomes a message
GRABBER = "grabber"

Feature = bool | int | float | str


class SensorSettings(Settings, frozen=True):
    camera: Literal["grabber", "genicam", "v4l2"] = "grabber"
    description: FilePath = ""  # empty means the one installed with the bitstream
    test_pattern: bool = False  # frames from the fabric's generator: no sensor, no light
    frame_rate_fps: Annotated[float, between(5, 120)] = SENSOR_FPS
    exposure_us: Annotated[float, between(10, 10_000)] = 1000.0
    gain: Annotated[float, between(1, 64)] = 1.0
    strobe_us: Annotated[float, between(0, STROBE_MAX_US)] = 1100.0  # 0 keeps the LED dark
    strobe_lead_us: Annotated[float, between(-1000, 1000)] = 50.0  # how long before the exposure it lights
    timeout_s: Annotated[float, between(0.25, 60)] = 1.0  # with no good frame for this long, the source fails
    # Of a bought camera only:
    device: str = ""
    width_px: Annotated[int, between(0, 16384)] = 0  # 0 keeps the camera's own
    height_px: Annotated[int, between(0, 16384)] = 0
    features: dict[str, Feature] = msgspec.field(default_factory=dict)  # by the camera's own names

    @property
    def description_path(self) -> Path:
        return Path(self.description or FABRIC_FOLDER / "sensor.yaml")

    def __post_init__(self) -> None:
        if self.camera != GRABBER:
            if not self.device:  # the first that answers might be anyone's
                raise ValueError(f"device must name the {self.camera} camera; see docs/cameras.md")
            if self.test_pattern:
                raise ValueError(f"test_pattern comes from the grabber, but camera is {self.camera}")
        elif self.device or self.width_px or self.height_px or self.features:
            raise ValueError("device, width_px, height_px and features need camera to be genicam or v4l2")
        elif self.frame_rate_fps > SENSOR_FPS and not self.test_pattern:
            raise ValueError(f"frame_rate_fps can exceed {SENSOR_FPS:g} only with test_pattern")

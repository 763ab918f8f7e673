"""The configuration: one YAML file of numbers and paths, validated before any work starts."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from irispole.core.errors import UsageError
from irispole.core.schema import between
from irispole.core.sensor_settings import SensorSettings
from irispole.core.settings import FilePath, Settings, path_or, updated
from irispole.core.text import parse_yaml, read_yaml

FORMAT_VERSION = 1
LONGEST_REPEAT_S = 600.0
SIMULATED_LENS, NO_LENS = "simulated", "none"  # the shipped lens model; and no check for lenses or prints


class ModelSettings(Settings, frozen=True):
    """Paths of model bundles. Empty means the one shipped for the profile."""

    detector: FilePath = ""
    segmenter: FilePath = ""
    encoder: FilePath = ""
    lens: Annotated[str, path_or(SIMULATED_LENS, NO_LENS)] = ""


class DetectSettings(Settings, frozen=True):
    confidence: Annotated[float, between(0.01, 0.99)] = 0.5
    least_logged_score: Annotated[float, between(0.01, 0.99)] = 0.2


class TrackSettings(Settings, frozen=True):
    longest_gap_s: Annotated[float, between(0.0, 10.0)] = 0.45


class FilterSettings(Settings, frozen=True):
    enabled: bool = True
    least_focus: Annotated[float, between(0.0, 1000.0)] = 32.0
    # The paper profile's filter:
    least_sharpness: Annotated[float, between(0.0, 100.0)] = 50.0
    sharpness_constant: Annotated[float, between(1.0, 1e9)] = 180_000.0
    least_variance: Annotated[float, between(0.0, 16384.0)] = 1500.0


class RingSettings(Settings, frozen=True):
    slots: Annotated[int, between(1, 100_000)] = 2000


class AnatomySettings(Settings, frozen=True):
    """Shares of the iris's radius, or of its area."""

    least_pupil: Annotated[float, between(0.0, 1.0)] = 0.12
    most_pupil: Annotated[float, between(0.0, 1.0)] = 0.82
    most_offset: Annotated[float, between(0.0, 1.0)] = 0.3
    least_usable: Annotated[float, between(0.0, 1.0)] = 0.25

    def __post_init__(self) -> None:
        if self.least_pupil >= self.most_pupil:
            raise ValueError("least_pupil must be below most_pupil")


class PassageSettings(Settings, frozen=True):
    best_frames: Annotated[int, between(1, 8)] = 2
    settle_frames: Annotated[int, between(1, 100)] = 4
    longest_wait_frames: Annotated[int, between(1, 200)] = 40


class RecognitionSettings(Settings, frozen=True):
    false_accept_rate: Annotated[float, between(1e-12, 1e-2)] = 1e-5  # of a whole search


class IsoSettings(Settings, frozen=True):
    """Which forms of ISO/IEC 19794-6 to give."""

    iso_cropped: bool = False
    iso_vga: bool = False
    iso_record: bool = False

    @property
    def any_iso(self) -> bool:
        return self.iso_cropped or self.iso_vga or self.iso_record


class DeliverySettings(IsoSettings, frozen=True):
    matcher: str = ""
    patterns: bool = True
    spool_mb: Annotated[float, between(0.1, 100_000.0)] = 1000.0

    def __post_init__(self) -> None:
        address = re.fullmatch(
            r"tcp://(?:[A-Za-z0-9][\w.-]*|\[[0-9a-fA-F:]+\]):(\d{1,5})", self.matcher, re.ASCII
        )
        if self.matcher and not (address and 0 < int(address[1]) < 2**16):
            raise ValueError(f"matcher must be tcp://HOST:PORT, not {self.matcher!r}")
        if not (self.patterns or self.any_iso):
            raise ValueError("one of patterns, iso_cropped, iso_vga and iso_record must be true")


class DoorSettings(Settings, frozen=True):
    port: FilePath = ""  # to the panel. With none, the pole decides nothing
    address: Annotated[int, between(0, 126)] = 0
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    wiegand_bits: Literal[26, 34, 37] = 26
    most_age_s: Annotated[float, between(0.1, 60.0)] = 3.0
    repeat_s: Annotated[float, between(0.0, LONGEST_REPEAT_S)] = 5.0
    patience_frames: Annotated[int, between(1, 1000)] = 47
    gallery_hours: Annotated[float, between(0.0005, 8760.0)] = 24.0
    deliver_eyes: bool = False  # to an outside matcher as well


class PoleSettings(Settings, frozen=True):
    """Empty means the pole's usual folder."""

    run_folder: FilePath = ""
    data_folder: FilePath = ""

    @property
    def run(self) -> Path:
        return Path(self.run_folder or "/run/irispole").absolute()

    @property
    def data(self) -> Path:
        return Path(self.data_folder or "/data/irispole")

    @property
    def keys(self) -> Path:
        return self.data / "keys"


class Config(Settings, frozen=True):
    version: Annotated[int, between(1, FORMAT_VERSION)] = FORMAT_VERSION
    models: ModelSettings = ModelSettings()
    sensor: SensorSettings = SensorSettings()
    detect: DetectSettings = DetectSettings()
    track: TrackSettings = TrackSettings()
    filter: FilterSettings = FilterSettings()
    ring: RingSettings = RingSettings()
    anatomy: AnatomySettings = AnatomySettings()
    passage: PassageSettings = PassageSettings()
    recognition: RecognitionSettings = RecognitionSettings()
    output: IsoSettings = IsoSettings()
    delivery: DeliverySettings = DeliverySettings()
    door: DoorSettings = DoorSettings()
    pole: PoleSettings = PoleSettings()

    @property
    def needs_surround(self) -> bool:
        return self.output.any_iso or self.delivery.any_iso

    @property
    def ring_eyes(self) -> int:
        """A surround makes an eye three times as large, and the ring must still fit the pole's memory."""
        return math.ceil(self.ring.slots / 3) if self.needs_surround else self.ring.slots


def load_config(
    defaults: Mapping[str, Any], file: Path | None = None, assignments: Sequence[str] = ()
) -> Config:
    """A profile's defaults, then the file, then each `section.key=value`."""
    config = updated(Config(), defaults)
    if file is not None:
        changes = read_yaml(file)
        try:
            config = updated(config, changes, folder=file.parent)
        except UsageError as error:
            raise UsageError(f"{file}: {error}") from None
    nested: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set {assignment}: expected KEY=VALUE, such as filter.enabled=false")
        section, dot, name = key.strip().partition(".")
        value = parse_yaml(text, f"--set {key}")
        earlier = nested.get(section)
        nested[section] = (earlier if isinstance(earlier, dict) else {}) | {name: value} if dot else value
    return updated(config, nested)

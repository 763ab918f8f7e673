"""Where the pipeline runs. This is the pole; the PC overrides the seams, and no stage asks which."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from irispole.core.bundle import SIMULATED_FILE, SUFFIX, Bundle
from irispole.core.config import NO_LENS, SIMULATED_LENS, Config
from irispole.core.errors import UsageError
from irispole.core.interfaces import Engine, FrameSource
from irispole.core.sensor_settings import GRABBER
from irispole.core.text import read_bytes, read_text
from irispole.matching.code import Encoder
from irispole.protocol.gallery import Whole, read_whole
from irispole.protocol.wire import WireError
from irispole.vision.fakes import FakeCheck
from irispole.vision.lens.model import LensModel
from irispole.vision.lens.network import LensNetwork
from irispole.wiring.profiles import DEFAULT, Profile

_MOST_GALLERY_BYTES = 2**28
DPU_CORES = {"detector": 0, "segmenter": 1, "encoder": 1, "lens": 1}


@dataclass(frozen=True)
class Platform:
    profile: Profile
    config: Config

    config_file: ClassVar[Path | None] = Path("/data/irispole/irispole.yaml")  # read if it exists
    model_folder: ClassVar[Path] = Path("/usr/share/irispole/models")

    @property
    def focus_limit(self) -> float | None:
        """The focus that an eye needs, where one number decides."""
        settings = self.config.filter
        return settings.least_focus if settings.enabled and self.profile.name == DEFAULT.name else None

    def shipped(self, task: str) -> Path:
        return self.model_folder / f"{task}{SUFFIX}"

    def open_engine(self, bundle: Bundle) -> Engine:
        from irispole.hardware.dpu import DpuEngine

        return DpuEngine(bundle, DPU_CORES[bundle.task])

    def open_camera(self) -> FrameSource:
        settings = self.config.sensor
        if settings.camera == GRABBER:
            return self.open_grabber()
        from irispole.sources.camera import Camera
        from irispole.sources.genicam import GenicamLink
        from irispole.sources.v4l2 import V4l2Link

        return Camera(GenicamLink(settings) if settings.camera == "genicam" else V4l2Link(settings), settings)

    def open_grabber(self) -> FrameSource:
        from irispole.hardware.grabber import Grabber

        return Grabber.open(self.config.sensor)

    def hardware_checks(self) -> dict[str, Callable[[], object]]:
        """By name. Each raises an error that says what to fix, and disturbs no running daemon."""
        from irispole.hardware.devices import check_present
        from irispole.hardware.dpu import check_model

        def check(task: str) -> None:
            check_model(self.bundle(task), DPU_CORES[task])

        on_dpus = {f"DPU {DPU_CORES[task]} and the {task}": partial(check, task) for task in self.networks}
        return {"bitstream": check_present, **on_dpus}

    def write_report(self, folder: Path) -> Path | None:
        """The pole writes none."""
        return None

    @property
    def model_paths(self) -> dict[str, Path]:
        """By task. There is no lens model while the checks for fakes are turned off."""
        paths = {task: Path(getattr(self.config.models, task) or self.shipped(task)) for task in DPU_CORES}
        if self.config.models.lens == NO_LENS:
            del paths["lens"]
        elif self.config.models.lens in ("", SIMULATED_LENS):
            of_features = self.model_folder / f"lens-{self.profile.name}.json"
            paths["lens"] = self.shipped("lens") if self.profile.name == DEFAULT.name else of_features
        return paths

    @property
    def networks(self) -> list[str]:
        """The tasks that need an engine. A lens model that is no bundle is one of features, for the CPU."""
        return [task for task, path in self.model_paths.items() if task != "lens" or path.suffix == SUFFIX]

    def bundle(self, task: str) -> Bundle:
        return Bundle.read_for(self.model_paths[task], task, self.profile_of(task))

    def profile_of(self, task: str) -> str:
        """The paper has no encoder, so every profile uses the default's."""
        return DEFAULT.name if task == "encoder" else self.profile.name

    def model_digests(self) -> dict[str, str]:
        """By task, so that two replays can say whether they ran the same models."""
        return {
            task: hashlib.sha256(path.read_bytes()).hexdigest()
            for task, path in self.model_paths.items()
            if path.is_file()
        }

    def check_models(self) -> None:
        """Refuses a bad model as bad usage, before any daemon starts or any file is written."""
        for task in self.networks:
            self.bundle(task)
        self.lens_model()

    def engine(self, task: str) -> Engine:
        return self.open_engine(self.bundle(task))

    def encoder(self, open_engine: Callable[[str], Engine] | None = None) -> Encoder:
        return Encoder((open_engine or self.engine)("encoder"), self.bundle("encoder").files["weights.npz"])

    def gallery(self, site: Path, keys: Path | None = None) -> Whole:
        """For a replay. A pole cannot open a site's folder, so it takes the file that `hil` brings."""
        if not site.is_file():
            raise UsageError(f"{site} is not a gallery file; only a PC can replay against a site's folder")
        try:
            whole: Whole = read_whole(read_bytes(site, _MOST_GALLERY_BYTES))
        except WireError:
            raise UsageError(
                f"{site} is neither a site's folder nor a gallery that 'irispole hil' made"
            ) from None
        return whole

    def fake_check(self, open_engine: Callable[[str], Engine] | None = None) -> FakeCheck:
        """A daemon passes its own way to open an engine, which guards or traces it."""
        model = self.lens_model()
        if isinstance(model, Bundle):
            return FakeCheck(LensNetwork((open_engine or self.engine)("lens"), SIMULATED_FILE in model.files))
        return FakeCheck(model)

    def lens_model(self) -> Bundle | LensModel | None:
        """A network, or a model of features. None if the checks for fakes are turned off."""
        if "lens" in self.networks:
            return self.bundle("lens")
        path, profile = self.model_paths.get("lens"), self.profile.name
        if path is None:
            return None
        model = LensModel.from_json(read_text(path), str(path))
        if model.profile != profile:
            raise UsageError(f"{path} is a lens model for the {model.profile} profile, not {profile}")
        return model

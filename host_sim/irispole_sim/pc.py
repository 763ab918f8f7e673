"""The PC as a platform: onnxruntime, the shipped models, and no grabber."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from irispole.core.bundle import Bundle
from irispole.core.config import Config
from irispole.core.errors import UsageError
from irispole.core.interfaces import Engine, FrameSource
from irispole.protocol.gallery import Whole
from irispole.sources.images import Encoding
from irispole.vision.stills import IrisFinder, StillSegmenter
from irispole.wiring.platform import Platform
from irispole.wiring.profiles import DEFAULT
from irispole_models import catalogue
from irispole_models.engine import OnnxEngine

if TYPE_CHECKING:
    from irispole_site.examiner import Examiner

NO_GRABBER = (
    "a PC has no grabber: set sensor.camera to genicam or v4l2 (see docs/cameras.md), "
    "or run a recording with 'irispole replay'"
)


class Pc(Platform):
    config_file = None
    model_folder = catalogue.FOLDER

    def shipped(self, task: str) -> Path:
        return catalogue.shipped(task, self.profile_of(task))

    def open_engine(self, bundle: Bundle) -> Engine:
        return OnnxEngine.from_bundle(bundle)

    def open_grabber(self) -> FrameSource:
        raise UsageError(NO_GRABBER)

    def hardware_checks(self) -> dict[str, Callable[[], object]]:
        return {task: partial(self.engine, task) for task in self.networks}

    def gallery(self, site: Path, keys: Path | None = None) -> Whole:
        from irispole_site.galleries import whole_gallery
        from irispole_site.site import Site

        if site.is_file():
            return super().gallery(site)
        with closing(Site(site, keys)) as opened:
            return whole_gallery(opened.people(self.encoder()))

    def write_report(self, folder: Path) -> Path:
        from irispole_sim.report.report import write_report

        return write_report(folder)

    def still_segmenter(self, engine: Engine | None = None) -> StillSegmenter:
        """The paper has no way to frame a close-up, so its profile borrows the default's."""
        framing = self if self.profile is DEFAULT else Pc(DEFAULT, Config())
        finder = IrisFinder(framing.engine("detector"), framing.engine("segmenter"))
        engine = engine or (finder.segmenter if framing is self else self.engine("segmenter"))
        return StillSegmenter(finder, self.profile.stages, engine, self.config)

    def examiner(self, enrolling: bool, encoding: Encoding = Encoding()) -> Examiner:
        from irispole_site.examiner import Examiner

        return Examiner(self.still_segmenter(), self.fake_check(), self.encoder(), enrolling, encoding)

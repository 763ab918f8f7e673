"""Puts each daemon together from a platform's parts, the same way live and in a replay."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from irispole.core.interfaces import Engine
from irispole.daemons.detectd import Detectd, FrameLog
from irispole.daemons.doord import DecisionLog, Doord, Panel
from irispole.daemons.segmentd import Segmentd, Sink
from irispole.door.gallery_copy import GalleryCopy
from irispole.door.recent_reads import RecentReads
from irispole.runtime.door_link import LookReceiver, LookSender
from irispole.runtime.health import Health
from irispole.runtime.link import RingFeeder, Sender, address_in
from irispole.runtime.ring import Ring
from irispole.runtime.tap import Tap
from irispole.wiring.platform import Platform


@dataclass(frozen=True)
class Assembly:
    """Each daemon has its own, in its own process, since an engine cannot cross a fork."""

    platform: Platform
    sockets: Path  # a folder that is closed to other users
    health: Health
    stop: threading.Event
    open_engine: Callable[[str], Engine]  # by task: the platform's, guarded or traced
    lossless: bool = False  # a full ring holds detectd up, instead of dropping its oldest eye

    @contextmanager
    def detectd(self, log: FrameLog | None = None) -> Iterator[Detectd]:
        config, stages = self.platform.config, self.platform.profile.stages
        engine = self.open_engine("detector")
        sent_before = int(self.health.level("sequence"))
        sender = Sender(address_in(self.sockets), self.lossless, self.stop, sent_before)
        self.health.watch("sequence", lambda: sender.sequence)
        with closing(Tap(self.sockets, stages)) as tap:
            yield Detectd(config, stages, engine, sender, log, self.health, self.stop, tap)
        sender.close(drain=not self.stop.is_set())

    @contextmanager
    def segmentd(
        self, sinks: Sequence[Sink], deciding: bool = False, wait_for_doord: bool = False
    ) -> Iterator[Segmentd]:
        config, stages = self.platform.config, self.platform.profile.stages
        engine, fake_check = self.open_engine("segmenter"), self.platform.fake_check(self.open_engine)
        encoder, ring = self.platform.encoder(self.open_engine), Ring(config.ring_eyes)
        self.health.watch("ring_depth", ring.__len__)
        door = (
            LookSender(self.sockets, encoder.name, wait_for_doord, self.health, self.stop)
            if deciding
            else None
        )
        with closing(RingFeeder(address_in(self.sockets), ring, self.lossless, self.health)):
            yield Segmentd(
                config, stages, engine, encoder, fake_check, ring, sinks, self.health, self.stop, door
            )
        if door:
            door.close()

    @contextmanager
    def doord(
        self, gallery: GalleryCopy, panel: Panel | None, logs: Sequence[DecisionLog]
    ) -> Iterator[Doord]:
        config = self.platform.config
        recent = RecentReads(self.sockets / "recent-reads.json", config.door.repeat_s)
        with closing(LookReceiver(self.sockets, self.health)) as looks:
            yield Doord(config, looks, gallery, panel, recent, logs, self.health, self.stop)

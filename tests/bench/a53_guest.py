"""Runs under QEMU: both daemons' loops on recorded network answers, timed by an instruction counter."""

import itertools
import json
import sys
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import zmq

from irispole.core.config import load_config
from irispole.core.interfaces import LostFrame, Tensor
from irispole.core.sensor_settings import SENSOR_FPS
from irispole.daemons.detectd import Detectd
from irispole.daemons.segmentd import Segmentd
from irispole.matching.code import Encoder
from irispole.runtime import health as health_module
from irispole.runtime.link import Sender, address_in
from irispole.runtime.messages import End, decode
from irispole.runtime.ring import Ring
from irispole.runtime.tap import Tap
from irispole.sources import compact
from irispole.vision.fakes import FakeCheck
from irispole.vision.following import find_candidates
from irispole.vision.lens.model import LensModel
from irispole.vision.lens.network import LensNetwork
from irispole.wiring.profiles import PROFILES

job, profile = Path(sys.argv[1]), PROFILES[sys.argv[2]]
counter = memoryview(np.memmap(job / "counter", np.uint64, "r"))
health_module.time = SimpleNamespace(perf_counter=lambda: counter[0] / 1e9)  # so that a "ms" is a million


def recorded(task):
    tensors = [Tensor(**fields) for fields in json.loads((job / f"{task}.json").read_text())]
    answers = itertools.cycle(list(zip(*np.load(job / f"{task}.npz").values(), strict=True)))
    return SimpleNamespace(input=tensors[0], outputs=tensors[1:], run=lambda _: next(answers))


class Frames(list):
    live = True

    def close(self):
        pass


def millions(work):
    before = counter[0]
    work()
    return (counter[0] - before) / 1e6


config, stop = load_config(profile.defaults, None, ["filter.enabled=false"]), threading.Event()
kept = [frame for frame in compact.read(job / "frames") if not isinstance(frame, LostFrame)]
# Repeated, so that starting a stream weighs as little as it does on a pole.
frames = Frames(
    replace(frame, index=index, time_s=index / SENSOR_FPS) for index, frame in enumerate(kept * 4)
)
detector, segmenter, tap = recorded("detector"), recorded("segmenter"), Tap(job, profile.stages)
features = job / "features.json"
lens = FakeCheck(
    LensModel.from_json(features.read_text(), "") if features.exists() else LensNetwork(recorded("lens"))
)
for _ in range(2):  # the last pass is warm
    health, ring = health_module.Health(), Ring(config.ring.slots)
    detect = millions(lambda: [find_candidates(detector, frame, config.detect) for frame in frames])
    with zmq.Context() as context, context.socket(zmq.PULL) as unread:
        unread.bind(address_in(job))
        sender = Sender(address_in(job), True, stop)
        detectd = Detectd(config, profile.stages, detector, sender, None, health, stop, tap)
        whole = millions(lambda detectd=detectd: detectd.stream("", frames))
        sender.send(End(""))
        while not isinstance(message := decode(unread.recv())[0], End):
            ring.put(message)
        sender.close(drain=True)
    ring.put(message)
    Segmentd(
        config, profile.stages, segmenter, Encoder(recorded("encoder"), b""), lens, ring, [], health, stop
    ).run()
tap.close()
stages = health.snapshot()["stages"]
per_eye = {
    name: stages[name]["mean_ms"]
    for name in ("eye_total", "segment", "circles", "unroll", "quality", "lens", "encode")
}
print(json.dumps({"frame": whole / len(frames), "detect": detect / len(frames), **per_eye}))

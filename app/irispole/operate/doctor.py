"""Checks a pole from bitstream to matcher. Each failure says what to do."""

from __future__ import annotations

import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import zmq

from irispole.core.config import NO_LENS, Config
from irispole.core.errors import IrispoleError
from irispole.delivery.route import Route
from irispole.door import panel_key
from irispole.operate.status import gather
from irispole.protocol import wire

_WATCH_S = 1.5
_ANSWER_MS = 3000
_LEAST_FREE_BYTES = 100 * 10**6
_STALE_GALLERY_S = 60
_HOTTEST_C = 90  # the chip is rated to a junction temperature of 100


class Doubt(Exception):  # noqa: N818 (nothing is broken)
    """What a check cannot vouch for. It fails nothing, so that it cannot roll an update back."""


class Finding(NamedTuple):
    grade: Literal["ok", "WARN", "FAIL"]
    name: str
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.grade:<6}{self.name}" + (self.advice and f": {self.advice}")


def examine(config: Config, parts: Mapping[str, Callable[[], object]], local: bool) -> Iterator[Finding]:
    """`parts` checks what the platform supplies."""
    before = gather(config.pole.run)
    time.sleep(_WATCH_S)
    after = gather(config.pole.run, deciding=bool(config.door.port))
    checks: dict[str, Callable[[], object]] = {
        **parts,
        **{name: partial(_running, after, name) for name in after["running"]},
        "frames": partial(_frames, before, after, config),
        "storage": partial(_storage, after, config),
        "temperature": partial(_temperature, after),
    }
    if not local:
        checks["matcher"] = partial(_matcher, after, config)
    if config.door.port and not local:
        checks["gallery"] = partial(_gallery, after, config)
        checks["panel"] = partial(_panel, after, config)
    for name, check in checks.items():
        try:
            check()
        except (IrispoleError, OSError) as error:
            yield Finding("FAIL", name, str(error))
        except Doubt as doubt:
            yield Finding("WARN", name, str(doubt))
        else:
            yield Finding("ok", name)


def check_lens_model(load: Callable[[], object]) -> None:
    if load() is None:
        raise Doubt("models.lens is none, so nobody is checked for a textured lens or a print")


def _running(status: Mapping[str, Any], name: str) -> None:
    if not status["running"][name]:
        raise IrispoleError(f"it is not running; 'journalctl -u \"*{name}*\"' says why")


def _frames(before: Mapping[str, Any], after: Mapping[str, Any], config: Config) -> None:
    frames = Counter(after["counts"]["frames"]) - Counter(before["counts"]["frames"])
    if not frames["processed"]:
        raise IrispoleError("none arrive; stop detectd and run 'irispole check-grabber' to see why")
    if frames["processed"] < 0.9 * frames.total():
        lost = ", ".join(f"{count} {reason}" for reason, count in frames.items())
        raise IrispoleError(f"too many are lost ({lost}); look for other load, or a poor link to the sensor")
    if frames["processed"] < 0.6 * _WATCH_S * config.sensor.frame_rate_fps:
        raise IrispoleError(
            f"only {frames['processed'] / _WATCH_S:.0f} a second arrive; check the sensor's trigger"
        )


def _storage(status: Mapping[str, Any], config: Config) -> None:
    free_bytes = shutil.disk_usage(config.pole.data).free
    if free_bytes < _LEAST_FREE_BYTES:
        raise IrispoleError(f"{config.pole.data} has {free_bytes / 1e6:.0f} MB free; remove old recordings")
    if status["levels"]["spool_unstored"] or status["levels"].get("event_spool_unstored"):
        raise IrispoleError(
            "the spool cannot be written, so deliveries wait in memory; see the daemons' journal"
        )


def _temperature(status: Mapping[str, Any]) -> None:
    if (degrees := status["levels"]["temperature_c"]) is None:
        raise Doubt("it is unknown, so overheating would go unseen; on a pole, look for xilinx-ams in dmesg")
    if degrees > _HOTTEST_C:
        raise IrispoleError(f"the chip is at {degrees:.0f} °C; check the heat sink and the shade")


def _matcher(status: Mapping[str, Any], config: Config) -> None:
    route = Route.of(config.delivery.matcher, config.pole.keys)
    with zmq.Context() as context, route.connect(context) as link:
        if link.poll(_ANSWER_MS, zmq.POLLOUT):
            link.send(wire.encode(wire.Heartbeat({})))
        if not link.poll(_ANSWER_MS):
            raise IrispoleError(
                f"no answer from {route.address}; check the network, that 'irispole receive' runs there "
                "with this pole's key in its poles folder, and that matcher.key is its current key"
            )
    if status["running"]["segmentd"] and status["levels"]["matcher_connected"] is None:
        raise IrispoleError("it answers, but segmentd started before it was set up; restart segmentd")


def _gallery(status: Mapping[str, Any], config: Config) -> None:
    levels = status["levels"]
    if levels["gallery_denied"]:
        raise IrispoleError("the site has not granted it to this pole; there, run 'irispole grant SITE NAME'")
    if not levels["gallery_usable"]:
        raise IrispoleError(
            "doord has none that it can use, so it admits nobody; see the receiver's log, "
            "and that the pole and the site have the same encoder"
        )
    if config.models.lens == NO_LENS:
        raise IrispoleError("the checks for fakes are off, so doord gives no card read; unset models.lens")
    if levels["gallery_age_s"] > _STALE_GALLERY_S:
        hours_left = config.door.gallery_hours - levels["gallery_age_s"] / 3600
        raise Doubt(f"the site is not confirming it; doord stops deciding in {hours_left:.1f} hours")
    if not levels["gallery_people"]:
        raise Doubt("nobody is enrolled")


def _panel(status: Mapping[str, Any], config: Config) -> None:
    door = config.door
    if not Path(door.port).is_char_device():
        raise IrispoleError(f"{door.port} is not a serial port; plug the adapter in, or correct door.port")
    panel_key.read(config.pole.keys)
    if not status["levels"]["panel_connected"]:
        raise IrispoleError(
            f"there is no secure channel on {door.port}; check the wiring, and that the panel polls address "
            f"{door.address} at {door.baud} baud with this pole's key"
        )

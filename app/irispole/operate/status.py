"""The daemons' state, for people and for monitoring systems."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from irispole.core import clock
from irispole.core.errors import UsageError
from irispole.runtime.service import read_status

DAEMONS, DOORD = ("detectd", "segmentd"), "doord"
SENSORS = Path("/sys/bus/iio/devices")
_STALE_S = 2.0
LEVELS = {
    "fps": "Frames searched a second, over the last two seconds",
    "ring_depth": "Eyes waiting for segmentd",
    "spool_depth": "Deliveries that the site has yet to acknowledge",
    "spool_unstored": "Deliveries held only in memory, because the spool cannot be written",
    "matcher_connected": "1 while the site's receiver answers",
    "temperature_c": "The hottest of the chip's sensors, in degrees Celsius",
}
DOOR_LEVELS = {
    "panel_connected": "1 while the door's panel polls over the secure channel",
    "gallery_usable": "1 while the gallery is whole, and recent enough to decide with",
    "gallery_denied": "1 while the site says that this pole has not been granted the gallery",
    "gallery_people": "People in the pole's copy of the gallery",
    "gallery_age_s": "Seconds since the site last confirmed that copy",
    "event_spool_depth": "Events that the site has yet to acknowledge",
    "event_spool_unstored": "Events held only in memory, because their spool cannot be written",
}
DOOR_COUNTS = {
    "decisions": "People decided on since boot",
    "reads": "Matches since boot: sent to the panel as a card read, or why not",
    "event_deliveries_lost": "Events that will never reach the site, since boot",
}
COUNTS = {
    "frames": "Frames since boot: processed, or why they were lost",
    "candidates": "Possible eyes since boot: sent to segmentd, or why not",
    "eyes": "Sharp eyes since boot: ok if they gave a pattern, or why not",
    "people": "People seen, and people of whom an eye was delivered, since boot",
    "deliveries": "Deliveries made since boot, by their verdict on fakes",
    "matcher": "The site's answers to deliveries since boot",
    "deliveries_lost": "Deliveries that will never reach the site, since boot",
    "link": "Faults between the daemons since boot",
    "service": "Starts of the daemons, faults of the camera and hangs of a DPU since boot",
}


def gather(run_folder: Path, deciding: bool = False) -> dict[str, Any]:
    """Counts are since boot. A level that is not known is None. doord is there only on a `deciding` pole."""
    daemons = (*DAEMONS, DOORD) if deciding else DAEMONS
    wanted_levels, groups = (LEVELS | DOOR_LEVELS, COUNTS | DOOR_COUNTS) if deciding else (LEVELS, COUNTS)
    files = {name: read_status(run_folder, name) for name in daemons}
    running = {
        name: bool(f and f["running"] and clock.now_s() - f["written_s"] < _STALE_S)
        for name, f in files.items()
    }
    levels = {key: value for name in daemons if running[name] for key, value in files[name]["levels"].items()}
    return {
        "format_version": 1,
        "running": running,
        "levels": {name: levels.get(name) for name in wanted_levels} | {"temperature_c": temperature_c()},
        "counts": {
            group: dict(sum((Counter(f.get(group)) for f in files.values()), Counter())) for group in groups
        },
        "stages": {stage: times for f in files.values() for stage, times in f.get("stages", {}).items()},
    }


def require_detectd(run_folder: Path) -> None:
    """For the commands that watch it."""
    if not gather(run_folder)["running"]["detectd"]:
        raise UsageError(f"detectd is not running in {run_folder}; start it, or name a RECORDING")


def temperature_c() -> float | None:
    """The hottest of the chip's sensors, from the kernel's xilinx-ams driver."""
    readings = []
    for raw in SENSORS.glob("*/in_temp*_raw"):
        with suppress(OSError, ValueError):  # a sensor that cannot be read is not known
            if "ams" in (raw.parent / "name").read_text():
                stem = str(raw).removesuffix("raw")
                value, offset, scale = (
                    float(Path(stem + end).read_text()) for end in ("raw", "offset", "scale")
                )
                readings.append(round((value + offset) * scale / 1000, 1))
    return max(readings, default=None)


def as_text(status: Mapping[str, Any]) -> str:
    rows = {name: "running" if up else "NOT RUNNING" for name, up in status["running"].items()}
    rows |= {name: "unknown" if value is None else f"{value:g}" for name, value in status["levels"].items()}
    for group, counts in status["counts"].items():
        rows[group] = ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"
    rows |= {
        f"{name} ms": "mean {mean_ms:.2f}, p99 {p99_ms:.2f}".format_map(t)
        for name, t in status["stages"].items()
    }
    return "\n".join(f"{name:<18} {value}" for name, value in rows.items())

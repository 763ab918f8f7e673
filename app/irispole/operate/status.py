"""The daemons' state, for people and for monitoring systems."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from irispole.core import clock
from irispole.core.errors import UsageError
from irispole.runtime.service import read_status

DAEMONS = ("detectd", "segmentd")
SENSORS = Path("/sys/bus/iio/devices")
_STALE_S = 2.0
_LEVELS = ("fps", "ring_depth", "spool_depth", "spool_unstored", "matcher_connected")
_COUNTS = (
    "frames",
    "candidates",
    "eyes",
    "people",
    "deliveries",
    "matcher",
    "deliveries_lost",
    "link",
    "service",
)


def gather(run_folder: Path) -> dict[str, Any]:
    """Counts are since boot. A level that is not known is None."""
    files = {name: read_status(run_folder, name) for name in DAEMONS}
    running = {
        name: bool(f and f["running"] and clock.now_s() - f["written_s"] < _STALE_S)
        for name, f in files.items()
    }
    levels = {key: value for name in DAEMONS if running[name] for key, value in files[name]["levels"].items()}
    return {
        "format_version": 1,
        "running": running,
        "levels": {name: levels.get(name) for name in _LEVELS} | {"temperature_c": temperature_c()},
        "counts": {
            group: dict(sum((Counter(f.get(group)) for f in files.values()), Counter())) for group in _COUNTS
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
        if "ams" in (raw.parent / "name").read_text():
            value, offset, scale = (
                float(Path(str(raw)[:-3] + part).read_text()) for part in ("raw", "offset", "scale")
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
    return "\n".join(f"{name:<19}{value}" for name, value in rows.items())


def as_prometheus(status: Mapping[str, Any]) -> str:
    def family(name: str, kind: str, label: str, values: Mapping[str, Any]) -> list[str]:
        labelled = (
            (f'{{{label}="{key}"}}' if label else "", value)
            for key, value in values.items()
            if value is not None
        )
        return [
            f"# TYPE irispole_{name} {kind}",
            *(f"irispole_{name}{labels} {value + 0}" for labels, value in labelled),
        ]

    lines = family("up", "gauge", "daemon", status["running"])
    for name, value in status["levels"].items():
        lines += family(name, "gauge", "", {"": value})
    for group, counts in status["counts"].items():
        lines += family(f"{group}_total", "counter", "outcome", counts)
    for figure in ("mean", "p99"):
        seconds = {stage: times[f"{figure}_ms"] / 1000 for stage, times in status["stages"].items()}
        lines += family(f"stage_{figure}_seconds", "gauge", "stage", seconds)
    return "\n".join(lines)

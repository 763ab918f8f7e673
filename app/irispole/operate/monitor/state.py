"""The monitor's memory and the daemons' health, as the JSON that the page draws."""

from __future__ import annotations

import math
import threading
from collections import Counter
from pathlib import Path
from typing import Any

from irispole.core import clock
from irispole.core.values import LEFT, RIGHT, UNKNOWN
from irispole.operate.monitor import light
from irispole.operate.monitor.advice import HUNG, NO_FRAMES, STOPPED, WAITING, Advice, advise
from irispole.operate.monitor.visit import Visit, WatchedEye
from irispole.operate.monitor.watch import Standard, Watch
from irispole.operate.page import data_uri, eye_name, sketch
from irispole.operate.status import gather
from irispole.runtime.service import read_status
from irispole.sources import compact
from irispole.sources.images import jpeg
from irispole.vision.resample import box_filter

_SILENCE_S = 2.0
_STUCK_S = 1.0  # a network takes milliseconds
_RESTARTING_S = 60.0
_EYE_QUALITY = 92


class State:
    """Safe to use from any thread."""

    def __init__(self, run_folder: Path, standard: Standard, replayed: str | None = None) -> None:
        """`replayed` names the recording that stands in for the camera."""
        self._run_folder, self._standard, self._replayed = run_folder, standard, replayed
        self._lock = threading.Lock()
        self._opened_s, self._shown_s = clock.now_s(), -math.inf
        self.reset()

    def reset(self) -> None:
        """Forgets every eye, and counts from now."""
        with self._lock:
            self._watch = Watch(self._standard)
            self._before = gather(self._run_folder)["counts"]

    def show(self, encoded: bytes) -> None:
        recorded = compact.decode(encoded)
        if isinstance(recorded.frame, compact.CompactFrame):  # a lost frame is no sign of life
            with self._lock:
                self._shown_s = clock.now_s()
                self._watch.show(recorded, self._shown_s)

    def as_json(self) -> dict[str, Any]:
        with self._lock:
            watch, now_s = self._watch, clock.now_s()
            frame, candidates, focus = watch.frame, watch.candidates, watch.focus
            eye, peak, visits = watch.eye(now_s), watch.peak(now_s), watch.visits(now_s)
        live = now_s - self._shown_s < _SILENCE_S
        fault = self._fault(live, now_s)
        return {
            "live": live,
            "fault": fault and vars(fault),
            "replayed": self._replayed,
            "advice": [vars(advice) for advice in ([fault] if fault else advise(visits))],
            "frame": frame and sketch(frame.shape, jpeg(frame.thumbnail), map(vars, candidates)),
            "focus": {"now": focus if live else None, "peak": peak, "limit": self._standard.limit},
            "eye": eye and _eye(eye, now_s),
            "visits": [_visit(visit, now_s) for visit in visits],
            "health": self._health(),
        }

    def _fault(self, live: bool, now_s: float) -> Advice | None:
        """What must be mended before aim and focus matter."""
        detectd, segmentd = (read_status(self._run_folder, name) for name in ("detectd", "segmentd"))
        if _has_hung(segmentd, now_s) or (not live and _has_hung(detectd, now_s)):
            return HUNG
        if live:
            return None
        if now_s - self._opened_s < _SILENCE_S:
            return WAITING
        return NO_FRAMES if gather(self._run_folder)["running"]["detectd"] else STOPPED

    def _health(self) -> list[dict[str, str]]:
        status = gather(self._run_folder)
        levels = status["levels"]
        frames, eyes = (Counter(status["counts"][n]) - Counter(self._before[n]) for n in ("frames", "eyes"))
        lost = frames.total() - frames["processed"]
        rows = [(name, "running" if up else "stopped", up) for name, up in status["running"].items()]
        rows += [
            ("Frames a second", f"{levels['fps'] or 0:.0f}", bool(levels["fps"])),
            ("Frames lost", f"{lost} of {frames.total()}", not lost),
            ("Patterns", str(eyes["ok"]), True),
            ("Eyes waiting", str(levels["ring_depth"] or 0), True),
        ]
        if not self._replayed:
            connected = bool(levels["matcher_connected"])
            rows.append(("Matcher", "connected" if connected else "not connected", connected))
            rows.append(("Deliveries waiting", str(levels["spool_depth"] or 0), True))
        if levels["temperature_c"] is not None:
            rows.append(("Temperature", f"{levels['temperature_c']:.0f} °C", True))
        return [{"name": name, "value": value, "tone": "" if fine else "bad"} for name, value, fine in rows]


def _has_hung(status: dict[str, Any], now_s: float) -> bool:
    """Whether a daemon is waiting for its DPU, or has just given up on it."""
    gave_up_s = status.get("levels", {}).get("last_hang_s", -math.inf)
    restarting = not status.get("running") and now_s - gave_up_s < _RESTARTING_S
    return bool(restarting or status.get("engine_wait_s", 0) > _STUCK_S)


def _eye(look: WatchedEye, now_s: float) -> dict[str, Any]:
    return {
        "image": data_uri(jpeg(look.crop.pixels, _EYE_QUALITY)),
        "name": eye_name(look.found.side),
        "focus": look.focus,
        "age_s": now_s - look.seen_s,
        "level": look.light.level,
        "levels": [light.LEAST_LEVEL, light.MOST_LEVEL],
        "clipped": look.light.clipped,
        "most_clipped": light.MOST_CLIPPED,
    }


def _visit(visit: Visit, now_s: float) -> dict[str, Any]:
    counts = [f"{visit.sharp[side]} {side}" for side in (RIGHT, LEFT) if visit.sharp[side]]
    counts += [f"{visit.sharp[UNKNOWN]} of one eye"] * bool(visit.sharp[UNKNOWN])
    if not visit.best:
        tone, verdict = "bad", "No eyes found"
    elif counts:
        tone, verdict = "good", f"Sharp frames: {', '.join(counts)}"
    else:
        tone, verdict = "warn", "Focus cannot be judged" if visit.focus_unknown else "Never in focus"
    return {
        "image": data_uri(jpeg(box_filter(visit.thumbnail, 2))),
        "age_s": now_s - visit.seen_s,
        "tone": tone,
        "verdict": verdict,
        "focus": visit.best and visit.best.focus,
        "level": visit.best and visit.best.light.level,
    }

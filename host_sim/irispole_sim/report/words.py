"""What became of an eye, and other things that both pages say, in people's words."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import NamedTuple

from irispole.commands.common import counted
from irispole.operate.page import worded
from irispole.results.reader import DecisionLine
from irispole_sim.report.episodes import Episode, Side

FAKE_WORDS = {"textured": "textured lens", "printed": "printed eye"}
_MOST_GAPS = 3
_NEAR_FRAMES = 2  # a lost frame this close to an eye's sharp ones may have been sharp too


class Account(NamedTuple):
    cause: str  # in a few words: the main reason that there were no more patterns
    sentences: str


def account(episode: Episode, side: Side, focus_limit: float | None) -> Account:
    blurred = Counter(glimpse.rejected for glimpse in side.glimpses.values() if glimpse.rejected)
    failed = Counter(side.failures.values())
    failed["unfinished"] = len(side.glimpses) - blurred.total() - side.analysed
    failed, gaps = +failed, _gaps_at_best(episode, side)
    peak = side.glimpses[side.sharpest_frame]

    patterns = counted(len(side.qualities), "pattern") if side.qualities else "No pattern"
    sentences = [f"{patterns} from {counted(len(side.glimpses), 'frame')}."]
    if gaps:
        sentences.append(f"Near its best focus, {gaps}.")
    if failed or blurred:
        sentences.append(f"Left behind: {reasons(failed + blurred)}.")
    limit = "" if focus_limit is None else f", against a limit of {focus_limit:g}"
    sentences.append(f"Its best focus was {peak.focus:.3g}, in frame {side.sharpest_frame}{limit}.")
    # Most frames of every walker are blurred, so that explains a loss only when nothing else does.
    commonest = next(iter((failed or blurred).most_common(1)), ("few frames", 0))[0]
    return Account(worded(commonest) if failed or not gaps else gaps, " ".join(sentences))


def _gaps_at_best(episode: Episode, side: Side) -> str:
    """The runs of lost frames that touch an eye's sharp ones or, if it had none, its sharpest."""
    sharp = [frame for frame, glimpse in side.glimpses.items() if not glimpse.rejected]
    best = sharp or [side.sharpest_frame]
    near = range(min(best) - _NEAR_FRAMES, max(best) + _NEAR_FRAMES + 1)
    around = range(min(episode.frames.start, near.start), max(episode.frames.stop, near.stop))
    gaps = []
    for reason, run in itertools.groupby(around, episode.reading.lost.get):
        frames = list(run)
        if reason and frames[0] < near.stop and frames[-1] >= near.start:
            gaps.append(f"{span(frames)} {'were' if frames[1:] else 'was'} {worded(reason)}")
    return ", and ".join(gaps[:_MOST_GAPS]) + ", among others" * (len(gaps) > _MOST_GAPS)


def span(frames: list[int]) -> str:
    return f"frames {frames[0]} to {frames[-1]}" if frames[1:] else f"frame {frames[0]}"


def reasons(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{worded(reason)}\N{NO-BREAK SPACE}({n})" for reason, n in counts.items() if n)


def decided(decision: DecisionLine) -> str:
    if decision.decision == "match":
        return f"Recognised: {decision.person}"
    outcome = "Not enrolled" if decision.decision == "unknown" else "Refused"
    return f"{outcome}: {worded(decision.reason)}" if decision.reason else outcome


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each path's last parts, and as many of them as tell it from the others."""
    parts = {path: PurePath(path).parts for path in paths}
    for length in itertools.count(1):
        names = {path: str(PurePath(*each[-length:])) for path, each in parts.items()}
        if len(set(names.values())) == len(set(parts.values())):
            break
    return names

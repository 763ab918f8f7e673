"""report.html: one file that needs no network, and whose size does not depend on the recording's length."""

from __future__ import annotations

from pathlib import Path

from irispole.core.files import replace_file
from irispole.core.sensor_settings import SENSOR_FPS
from irispole.operate.page import render
from irispole.results.folder import REPORT
from irispole.results.reader import Results
from irispole_sim.report import totals, words
from irispole_sim.report.episodes import find_episodes
from irispole_sim.report.excerpts import Excerpt, fill
from irispole_sim.report.misses import Truth
from irispole_sim.report.view import make_view

MOST_EPISODES = 220
PICTURE_BYTES = 15 * 10**6
_PASSAGE_SHARES = 4  # of those bytes, to a stretch's one
_OPEN_AT_FIRST = 2


def write_report(folder: Path) -> Path:
    results = Results(folder)
    summary, episodes = results.summary(), find_episodes(results)
    truth = Truth(results, summary.recordings)
    misses = truth.place_misses(episodes)
    ranked = sorted((Excerpt(episode, misses[episode]) for episode in episodes), key=_concerns, reverse=True)
    shown = sorted(ranked[:MOST_EPISODES], key=lambda excerpt: excerpt.episode.lines.start)
    fill(results, shown)
    share_bytes = PICTURE_BYTES // max(sum(map(_shares, shown)), 1)
    page = render(
        Path(__file__).with_name(REPORT),
        summary=summary,
        words=words,
        names=words.short_names(summary.recordings),
        people=totals.Headcount.of(episodes, decided=results.decisions() is not None),
        views=[make_view(folder, e, truth, summary.focus_limit, _shares(e) * share_bytes) for e in shown],
        opened=[excerpt.episode for excerpt in ranked[:_OPEN_AT_FIRST]],
        left_out=len(episodes) - len(shown),
        fakes_left_out=sum(bool(excerpt.episode.fakes) for excerpt in ranked[MOST_EPISODES:]),
        truth=truth,
        funnel=totals.funnel(results, summary),
        stage_times=totals.stage_times(summary),
        frame_ms=1000 / SENSOR_FPS,
    )
    replace_file(folder / REPORT, page.encode(errors="replace"))
    return folder / REPORT


def _concerns(excerpt: Excerpt) -> tuple[bool, ...]:
    """The reasons to keep an episode when not all fit, the weightiest first."""
    episode = excerpt.episode
    outcome = episode.decision.decision if episode.decision else None
    passage = episode.passage is not None
    return (
        bool(episode.fakes),
        outcome == "refused",
        bool(excerpt.misses),
        passage and not episode.captured,
        outcome == "unknown",
        passage,
    )


def _shares(excerpt: Excerpt) -> int:
    return 1 if excerpt.episode.passage is None else _PASSAGE_SHARES

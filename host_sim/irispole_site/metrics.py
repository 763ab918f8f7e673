"""The receiver's and the fleet's figures, for Prometheus."""

from __future__ import annotations

import logging
import re
import threading
from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from irispole.core.errors import UsageError
from irispole_site import fleet
from irispole_site.site import Site

# These are always given, so that an alert sees them fall.
_FLAGS = "silent", "falling_yield", "door_silent", "no_panel", "no_gallery"
_RISING_COUNTS = "people_seen", "people_delivered", "deliveries_lost"
_MOST_COUNTS_A_POLE = 32
log = logging.getLogger(__name__)


class SiteCollector(Collector):
    """It names no person."""

    def __init__(self, site: Site) -> None:
        self._site, self._lock = site, threading.Lock()
        self._events = Counter[tuple[str, str, str]]()
        self._last_event = site.log.last_number()

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("irispole_people", "People that the site knows.", len(self._site.roster))
        yield self._event_counts()
        summary = self._site.fleet()
        refused = CounterMetricFamily(
            "irispole_messages_refused", "Messages from poles that were not taken.", labels=["reason"]
        )
        for reason, count in summary.refused.items():
            refused.add_metric([reason], count)
        yield refused
        yield _flags(summary.poles)
        yield from _counts("irispole_pole", {name: pole.counts for name, pole in summary.poles.items()})
        yield from _counts("irispole_door", {name: pole.door for name, pole in summary.poles.items()})

    def _event_counts(self) -> Metric:
        family = CounterMetricFamily(
            "irispole_events", "Events logged since the receiver started.", labels=["kind", "pole", "outcome"]
        )
        with self._lock:
            new, self._last_event = self._site.log.counts_after(self._last_event)
            self._events.update(new)
            for labels, count in self._events.items():
                family.add_metric(labels, count)
        return family


def serve(site: Site, host: str, port: int) -> None:
    """In the background, until the process ends."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(SiteCollector(site))
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot listen on {host}, port {port}: {error}; choose another --metrics") from None
    log.info("figures for Prometheus are on port %d", server.server_port)


def _flags(poles: dict[str, fleet.PoleHealth]) -> Metric:
    family = GaugeMetricFamily("irispole_pole_flag", "1 while a pole has a trouble.", labels=["pole", "flag"])
    for name, pole in poles.items():
        for flag in sorted({*_FLAGS, *pole.flags}):
            family.add_metric([name, flag], int(flag in pole.flags))
    return family


def _counts(prefix: str, poles: dict[str, dict[str, int]]) -> Iterator[Metric]:
    """Whatever each heartbeat counts, so that a newer pole's figures need no newer receiver."""
    families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
    for name, counts in poles.items():
        for count, value in list(counts.items())[:_MOST_COUNTS_A_POLE]:
            if count == "flag" or not re.fullmatch("[a-z][a-z_]*", count):
                continue
            if count not in families:
                kind = CounterMetricFamily if count in _RISING_COUNTS else GaugeMetricFamily
                families[count] = kind(f"{prefix}_{count}", "As the pole last said.", labels=["pole"])
            families[count].add_metric([name], value)
    yield from families.values()

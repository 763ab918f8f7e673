"""The status in Prometheus's text format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from irispole.operate.status import COUNTS, DOOR_COUNTS, DOOR_LEVELS, LEVELS


@dataclass(frozen=True, eq=False)
class _Status(Collector):
    status: Mapping[str, Any]

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("irispole_up", "1 while the daemon runs", labels=["daemon"])
        yield _filled(up, self.status["running"])
        for name, level in self.status["levels"].items():
            yield GaugeMetricFamily(f"irispole_{name}", (LEVELS | DOOR_LEVELS)[name], value=level)
        for group, counts in self.status["counts"].items():
            yield _filled(
                CounterMetricFamily(f"irispole_{group}", (COUNTS | DOOR_COUNTS)[group], labels=["outcome"]),
                counts,
            )
        for figure, words in (("mean", "mean"), ("p99", "99th percentile")):
            meaning = f"The {words} of a stage's times since its daemon started"
            family = GaugeMetricFamily(f"irispole_stage_{figure}_seconds", meaning, labels=["stage"])
            stages = self.status["stages"]
            yield _filled(family, {stage: times[f"{figure}_ms"] / 1000 for stage, times in stages.items()})


def _filled(family: GaugeMetricFamily | CounterMetricFamily, by_label: Mapping[str, float]) -> Metric:
    for label, value in by_label.items():
        family.add_metric([label], value)
    return family


def as_prometheus(status: Mapping[str, Any]) -> str:
    registry = CollectorRegistry()
    registry.register(_Status(status))
    return generate_latest(registry).decode().rstrip()

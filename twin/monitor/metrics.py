"""A monitor's figures, from one table, for Prometheus and for OpenTelemetry."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from twindeck.comms.address import Address, LinkError
from twindeck.twin.alarms.alarm import PRIORITIES, Alarm, OwnCause
from twindeck.twin.diagnosis.finding import Cause
from twindeck.twin.fidelity.metrics import METRICS
from twindeck.twin.history.forecasts import RISK, EarlyWarning
from twindeck.twin.history.shift_records import MissedParts
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt, Frames, Health, Incident, Layout, StatusAt, Update

EXPORT_SECONDS = 5.0
Reading = tuple[dict[str, str], float]
"""Labels, and a value."""


@dataclass(frozen=True)
class Instrument:
    name: str
    meaning: str
    readings: list[Reading]
    counts: bool = False


class MonitorMetrics:
    """``table`` is replaced whole, so that an exporter's thread may read it at any time.

    A figure that is not measurable, or is stale, reads NaN. Counters run from when the monitor began.
    """

    def __init__(self, known: Iterable[Update] = ()) -> None:
        """The ``known`` alarms and incidents are from before, and are not counted."""
        self._store = Store(live=True, live_rows=0)
        self._numbers: set[int] = set()
        self._active: dict[int, str] = {}
        self._incidents: set[str] = set()
        self._counted: Counter[tuple[str, str]] = Counter()
        self._mode = ""
        for update in known:
            self.follow(update)
        self._counted.clear()
        self.table = list(self._instruments(Health(problem="no data yet")))

    def follow(self, update: Update) -> None:
        match update:
            case Layout() | Frames():
                self._store.apply(update)
            case StatusAt(_, status):
                self._counted["takeovers", ""] += status.mode == "teleop" and self._mode not in ("", "teleop")
                self._mode = status.mode
                self._store.latest_status = status
            case EpisodeAt(_, episode):
                self._counted["parts", "good"] += episode.success
                self._counted["parts", "bad"] += episode.failed
            case MissedParts(_, good, bad):
                self._counted.update({("parts", "good"): good, ("parts", "bad"): bad})
            case Alarm(number):
                self._counted["alarms_raised", update.priority] += number not in self._numbers
                self._numbers.add(number)
                self._active[number] = update.cause
                if update.cleared is not None:
                    del self._active[number]
            case Incident():
                self._counted["incidents", ""] += update.id not in self._incidents
                self._incidents.add(update.id)
            case EarlyWarning():
                self._counted["early_warnings", ""] += 1
            case Health():
                self.table = list(self._instruments(update))

    def _instruments(self, health: Health) -> Iterator[Instrument]:
        store = self._store
        status = store.latest_status
        up = not health.problem
        meanings = {key: f"{metric.meaning} In SI units." for key, metric in METRICS.items()}
        meanings |= {"score": "Overall fidelity, from 0 to 100.", RISK: "That the episode will fail, from 0 to 1."}
        for key, meaning in meanings.items():
            yield Instrument(key, meaning, [({}, store.value(key, store.end) if up else math.nan)])
        yield Instrument("up", "Whether data is arriving.", [({}, float(up))])
        modes: list[Reading] = [({"mode": status.mode, "policy": status.policy}, 1)] if up and status else []
        yield Instrument("mode", "1 for the present mode.", modes)
        active = Counter(self._active.values())
        causes = (*get_args(Cause), *get_args(OwnCause))
        yield Instrument("alarms", "Active alarms.", [({"cause": cause}, active[cause]) for cause in causes])
        for name, meaning, total in (
            ("samples", "Samples that have come.", health.samples),
            ("lost", "Messages that the link or the disk has lost.", health.lost),
            ("malformed", "Messages that could not be read.", health.malformed),
            ("takeovers", "Takeovers.", self._counted["takeovers", ""]),
            ("early_warnings", "Warnings that an episode is likely to fail.", self._counted["early_warnings", ""]),
            ("incidents", "Incidents.", self._counted["incidents", ""]),
        ):
            yield Instrument(name, meaning, [({}, total)], counts=True)
        for name, meaning, label, values in (
            ("parts", "Finished parts.", "outcome", ("good", "bad")),
            ("alarms_raised", "Alarms, by the priority at which they began.", "priority", PRIORITIES),
        ):
            yield Instrument(
                name, meaning, [({label: each}, self._counted[name, each]) for each in values], counts=True
            )


def serve_prometheus(metrics: MonitorMetrics, address: Address) -> Callable[[], None]:
    """Returns what ends it."""
    from prometheus_client import CollectorRegistry, Metric, start_http_server

    class MetricCollector:
        def collect(self) -> Iterator[Metric]:
            for each in metrics.table:
                family = Metric(f"twindeck_{each.name}", each.meaning, "counter" if each.counts else "gauge")
                for labels, value in each.readings:
                    family.add_sample(f"{family.name}_total" if each.counts else family.name, labels, value)
                yield family

    registry = CollectorRegistry()
    registry.register(MetricCollector())
    try:
        server, _ = start_http_server(address.port, address.host.strip("[]"), registry)
    except OSError as error:
        raise LinkError(f"cannot serve metrics on port {address.port}: {error.strerror}") from error

    def close() -> None:
        server.shutdown()
        server.server_close()

    return close


def export_otlp(metrics: MonitorMetrics, url: str, robot: Address, warn: Callable[[str], None]) -> Callable[[], None]:
    """Over HTTP, from a thread of its own. It warns once of each outage. Returns what ends it, after a last export."""
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.metrics import Observation
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import MetricExportResult, PeriodicExportingMetricReader
    from opentelemetry.sdk.resources import Resource

    class Exporter(OTLPMetricExporter):
        last = MetricExportResult.SUCCESS

        def export(self, *arguments: Any, **options: Any) -> MetricExportResult:
            result = super().export(*arguments, **options)
            if result is not self.last and result is MetricExportResult.FAILURE:
                warn(f"the collector at {url} takes no metrics; they are sent again every {EXPORT_SECONDS:g} s")
            self.last = result
            return result

    logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)

    def observe(row: int, _: object) -> list[Observation]:
        return [Observation(value, labels) for labels, value in metrics.table[row].readings if not math.isnan(value)]

    reader = PeriodicExportingMetricReader(Exporter(url, timeout=1), 1000 * EXPORT_SECONDS)
    resource = Resource.create({"service.name": "twindeck", "twindeck.robot": str(robot)})
    provider = MeterProvider([reader], resource, shutdown_on_exit=False)
    meter = provider.get_meter("twindeck")
    for row, each in enumerate(metrics.table):
        name, callbacks = f"twindeck.{each.name}", [partial(observe, row)]
        if each.counts:
            meter.create_observable_counter(name, callbacks, description=each.meaning)
        else:
            meter.create_observable_gauge(name, callbacks, description=each.meaning)
    return provider.shutdown

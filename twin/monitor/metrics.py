"""A headless monitor's figures, for Prometheus."""

import math
from collections import Counter
from typing import get_args

from prometheus_client import CollectorRegistry, Gauge, start_http_server

from twindeck.comms.address import Address, LinkError
from twindeck.twin.diagnosis.finding import Cause
from twindeck.twin.fidelity.metrics import METRICS
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Health, PictureAt, Series, Update


class PrometheusExporter:
    """A figure that is not measurable, or is stale, reads NaN."""

    def __init__(self, address: Address) -> None:
        self.store = Store(live=True, live_rows=0)
        registry = CollectorRegistry()

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"twindeck_{name}", meaning, labels, registry=registry)

        self._metrics = {key: gauge(key, f"{metric.meaning} In SI units.") for key, metric in METRICS.items()}
        self._metrics["score"] = gauge("score", "Overall fidelity, from 0 to 100.")
        self._counts = {
            name: gauge(name, f"{name.capitalize()} since the monitor began.")
            for name in ("samples", "lost", "malformed")
        }
        self._up = gauge("up", "Whether data is arriving.")
        self._mode = gauge("mode", "1 for the present mode.", "mode", "policy")
        self._alarms = gauge("alarms", "Active alarms.", "cause")
        try:
            self._server = start_http_server(address.port, address.host, registry)[0]
        except OSError as error:
            raise LinkError(f"cannot serve metrics on port {address.port}: {error.strerror}") from error

    def follow(self, update: Update) -> None:
        store = self.store
        if not isinstance(update, Series | PictureAt):
            store.apply(update)
        if not isinstance(update, Health):
            return
        up = not update.problem
        self._up.set(up)
        for key, gauge in self._metrics.items():
            gauge.set(store.value(key, store.end) if up else math.nan)
        for name, gauge in self._counts.items():
            gauge.set(getattr(update, name))
        self._mode.clear()
        if up and store.latest_status is not None:
            self._mode.labels(store.latest_status.mode, store.latest_status.policy).set(1)
        active: Counter[str] = Counter(each.cause for each in store.alarms.values() if each.cleared is None)
        for cause in (*get_args(Cause), "storage"):
            self._alarms.labels(cause).set(active[cause])

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

"""The options by which a command's monitor sends out metrics."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from twindeck.comms.address import LOOPBACK, Address, LinkError
from twindeck.console.cli.options import warn
from twindeck.twin.errors import InputError

if TYPE_CHECKING:
    from twindeck.twin.history.updates import Update
    from twindeck.twin.monitor.metrics import MonitorMetrics

Prometheus = Annotated[str, typer.Option("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics there.")]
Otlp = Annotated[str, typer.Option(metavar="URL", help="Send metrics to this OpenTelemetry collector, over HTTP.")]


@dataclass(frozen=True)
class MetricsOptions:
    prometheus: Address | None = None
    otlp: str = ""

    @classmethod
    def parse(cls, prometheus: str, otlp: str, *, monitored: bool = True) -> "MetricsOptions":
        if (prometheus or otlp) and not monitored:
            raise InputError("metrics come from the monitor: give --metrics or --otlp to the command that runs it")
        endpoint = prometheus if ":" in prometheus else f"{LOOPBACK}:{prometheus}"
        return cls(Address.parse(f"tcp://{endpoint}") if prometheus else None, otlp and _metrics_url(otlp))

    def arguments(self) -> list[str]:
        served = [f"--metrics={self.prometheus.host}:{self.prometheus.port}"] if self.prometheus else []
        return [*served, f"--otlp={self.otlp}"] if self.otlp else served

    @contextmanager
    def exported(
        self, robot: Address, known: Iterable["Update"] = (), *, needed: bool = True
    ) -> Iterator["MonitorMetrics | None"]:
        """A cell must not be left without its monitor for a busy port, so unless they are ``needed`` it only warns."""
        if self.prometheus is None and not self.otlp:
            yield None
            return
        from twindeck.twin.monitor.metrics import MonitorMetrics, export_otlp, serve_prometheus

        metrics = MonitorMetrics(known)
        with ExitStack() as stack:
            if self.otlp:
                stack.callback(export_otlp(metrics, self.otlp, robot, warn))
            try:
                if self.prometheus is not None:
                    stack.callback(serve_prometheus(metrics, self.prometheus))
            except LinkError as error:
                if needed:
                    raise
                warn(str(error))
            yield metrics


def _metrics_url(text: str) -> str:
    """A collector's own address gets the usual path."""
    try:
        url = urlsplit(text)
        sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise InputError(f"{text!r} is not a collector's address: write http://HOST:4318")
    return text if url.path.strip("/") else url._replace(path="/v1/metrics").geturl()

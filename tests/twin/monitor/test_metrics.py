import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from twindeck.comms.address import Address
from twindeck.comms.messages import EpisodeEnded, Status
from twindeck.console.cli.metrics import MetricsOptions
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.history.shift_records import MissedParts
from twindeck.twin.history.updates import EpisodeAt, Health, StatusAt

ROBOT = Address("127.0.0.1", 7450)
LOAD = Alarm(1, 0, 0, "payload", "medium", "", "")
UPDATES = [
    *(StatusAt(0, Status(0, 0, mode, policy="v2")) for mode in ("policy", "teleop", "teleop")),
    EpisodeAt(1, EpisodeEnded(1, 1, "v2", 1, {"in_goal": True}), {}),
    MissedParts(2, 4, 1),
    LOAD,
    *[Alarm(2, 0, 0, "collision", "high", "", "", cleared=1)] * 2,
    Health(samples=500),
]


@pytest.fixture
def collector(monkeypatch):
    """OTLP over HTTP: a POST of one protobuf message to /v1/metrics."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.path, ExportMetricsServiceRequest.FromString(body)))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_both_exporters_give_the_same_figures_and_counts_are_counters(collector):
    url, received = collector
    port = Address.unused().port
    with MetricsOptions.parse(str(port), url).exported(ROBOT, [LOAD]) as metrics:
        for update in UPDATES:
            metrics.follow(update)
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
            families = list(text_string_to_metric_families(answer.read().decode()))
    scraped = {
        (each.name.removeprefix("twindeck_"), each.type, *sorted(sample.labels.values())): sample.value
        for each in families
        for sample in each.samples
        if sample.value == sample.value
    }
    path, request = received[-1]
    sent = {
        (
            each.name.removeprefix("twindeck."),
            "counter" if each.sum.is_monotonic else "gauge",
            *sorted(label.value.string_value for label in point.attributes),
        ): point.as_int + point.as_double
        for each in request.resource_metrics[0].scope_metrics[0].metrics
        for point in (*each.sum.data_points, *each.gauge.data_points)
    }
    assert path == "/v1/metrics" and sent == scraped
    assert {key: value for key, value in sent.items() if value} == {
        ("up", "gauge"): 1,
        ("mode", "gauge", "teleop", "v2"): 1,
        ("alarms", "gauge", "payload"): 1,
        ("samples", "counter"): 500,
        ("takeovers", "counter"): 1,
        ("parts", "counter", "good"): 5,
        ("parts", "counter", "bad"): 1,
        ("alarms_raised", "counter", "high"): 1,
    }
    assert ("score", "gauge") not in sent, "what is not measurable is not sent as a number"


def test_a_collector_that_is_away_is_one_line(capsys, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with MetricsOptions.parse("", f"http://127.0.0.1:{Address.unused().port}").exported(ROBOT):
        pass
    assert ["takes no metrics" in line for line in capsys.readouterr().err.splitlines()] == [True]


def test_they_are_off_by_default_and_a_wrong_address_is_one_line(twindeck):
    with MetricsOptions.parse("", "").exported(ROBOT) as metrics:
        assert metrics is None
    assert twindeck("monitor", ROBOT, "--otlp", "collector:4318").failed_with("write http://HOST:4318")
    assert twindeck("sim", "--no-monitor", "--metrics", 9464).failed_with("metrics come from the monitor")

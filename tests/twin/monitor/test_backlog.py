import math
import random
from types import SimpleNamespace

import pytest

from twindeck.comms.messages import Description, Picture, Sample
from twindeck.twin.history.updates import Frames, Health
from twindeck.twin.monitor import live
from twindeck.twin.monitor.backlog import Backlog
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions


def samples(start, seconds):
    return [Sample(start + step / 100, [0.0]) for step in range(1, round(100 * seconds) + 1)]


@pytest.fixture
def behind(tmp_path, monkeypatch):
    """A monitor that finds five seconds waiting, on a computer on which each look at the clock takes a second."""
    arrivals = iter([[Description("s", "a", ("j",)), *samples(0, 5)]])
    clock = iter(range(1, 1000))
    monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=clock.__next__, sleep=float))
    stream = SimpleNamespace(lost=0, malformed=0, problem="no answer")
    source = SimpleNamespace(stream=stream, receive=lambda _: next(arrivals, []), close=int)
    return live.LiveMonitor(source, tmp_path / "out.mcap")


def test_a_monitor_that_is_behind_goes_on_reporting_and_does_not_blame_the_robot(behind):
    steps = [behind.step() for _ in range(11)]
    behind.close()
    ends = [each.end for step in steps for each in step if isinstance(each, Frames)]
    assert len(ends) == 10 and ends[0] < 0.6 and ends[-1] == 5
    problems = [each.problem for step in steps for each in step if isinstance(each, Health)]
    assert problems == [""] * 10 + ["no answer"]


@pytest.mark.parametrize("catches_up", [False, True])
def test_what_waits_is_recorded_when_it_closes(behind, tmp_path, catches_up):
    behind.step()
    if catches_up:
        behind.catch_up()
    behind.close()
    assert sum(isinstance(each, Sample) for each in LogSource(tmp_path / "out.mcap", SourceOptions())) == 500


@pytest.mark.parametrize("end", ["catch_up", "close"])
def test_what_waits_goes_to_the_disk_before_the_twin_works_through_it(behind, monkeypatch, end):
    """Whoever ends a monitor waits only a few seconds for it."""
    behind.step()
    written, seen = [], []
    write = behind.writer.write
    monkeypatch.setattr(behind.writer, "write", lambda entries: (written.extend(entries), write(entries)))
    monkeypatch.setattr(live.Pipeline, "feed", lambda *_: seen.append(len(written)))
    getattr(behind, end)()
    behind.writer.close()
    assert seen[0] == len(seen) > 400


def test_everything_comes_once_in_order_and_no_picture_far_from_its_samples():
    chance, backlog, taken = random.Random(0), Backlog(), []
    pictures = [Picture(step / 4, "front", b"") for step in range(80)]
    stream = samples(0, 20)
    for batch in ([*stream[:700], *pictures], stream[700:1500], stream[1500:], []):
        backlog.add(batch)
        taken += backlog.take(chance.uniform(0.2, 0.5))
        while backlog:
            taken += backlog.take(chance.uniform(0.2, 0.5))
    assert [each for each in taken if isinstance(each, Sample)] == stream
    assert [each for each in taken if isinstance(each, Picture)] == pictures
    newest = -math.inf
    for each in taken:
        newest = each.time if isinstance(each, Sample) else newest
        assert 0 <= newest - each.time < 0.6

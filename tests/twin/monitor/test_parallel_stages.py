import copy
import multiprocessing

import numpy as np
import pytest
from msgspec.structs import replace

from twindeck.comms.messages import Asset, Description
from twindeck.console.cli.sim import build_agent
from twindeck.twin.errors import InputError
from twindeck.twin.faults import Fault
from twindeck.twin.history.updates import Frames, Health
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.monitor import parallel_stages
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import work_through


class CopyingWorkers:
    """In this process, and sharing nothing with it."""

    def __init__(self, **_):
        self.close = parallel_stages._judging.cache_clear

    def stream(self, work, jobs, ahead):
        return (copy.deepcopy(work(copy.deepcopy(job))) for job in jobs)


@pytest.fixture(scope="module")
def messages():
    agent = build_agent("push", None, 2, [Fault.parse("latency=240@0.1")], paced=False)
    streamed = [*(Asset(*each) for each in agent.assets.items()), agent.description]
    agent.emit = streamed.append
    while agent.time < 2.5:
        agent.tick(agent.time)
    return streamed


@pytest.fixture(autouse=True)
def every_log_is_long(monkeypatch):
    monkeypatch.setattr(parallel_stages, "_WORTH_WORKERS", 100)
    monkeypatch.setattr(parallel_stages, "usable_cores", lambda: 2)


def source_of(messages, folder):
    recorder = Recorder(folder / "log.mcap")
    for message in messages:
        recorder.write(message)
    recorder.close()
    return LogSource(folder / "log.mcap", SourceOptions())


def results(updates):
    updates = list(updates)
    frames = np.hstack([np.vstack(each.arrays()) for each in updates if isinstance(each, Frames)])
    return frames, [repr(each) for each in updates if not isinstance(each, Frames | Health)], repr(updates[-1])


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_stages_apart_give_the_results_of_one_pipeline(messages, tmp_path, monkeypatch, real):
    if not real:
        monkeypatch.setattr(parallel_stages, "Workers", CopyingWorkers)
    source = source_of(messages, tmp_path)
    apart = results(parallel_stages.work_through_in_parallel(source))
    np.testing.assert_equal(apart, results(work_through(source)))
    assert {"Alarm", "Forecast", "Incident"} <= {each.partition("(")[0] for each in apart[1]}
    assert not multiprocessing.active_children()


@pytest.mark.slow
def test_what_a_worker_refuses_is_told_in_its_own_words(messages, tmp_path):
    def without_its_policy(message):
        if not isinstance(message, Description):
            return message
        return replace(message, policies=tuple(replace(each, hash="0" * 64) for each in message.policies))

    with pytest.raises(InputError, match=r"policy push-\w+ is missing or damaged"):
        list(parallel_stages.work_through_in_parallel(source_of(map(without_its_policy, messages), tmp_path)))
    assert not multiprocessing.active_children()

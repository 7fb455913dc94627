import pytest

from twindeck.comms.messages import Asset
from twindeck.comms.requests import HandBack, Jog, TakeOver
from twindeck.console.cli.main import run
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.logs.recorder import Recorder


@pytest.fixture(scope="session")
def takeover(tmp_path_factory):
    """Two picks. In the first, an operator moves the tool along y at 0.09 m/s for a second."""
    log = tmp_path_factory.mktemp("takeover") / "a.mcap"
    agent, recorder, ana = build_agent("demo", None, 0, [], paced=False), Recorder(log), Console(b"", "a", "ana")
    for message in (*(Asset(*each) for each in agent.assets.items()), agent.description):
        recorder.write(message)
    agent.emit, script = recorder.write, {100: TakeOver(), 110: Jog(), 700: HandBack()}
    script |= dict.fromkeys(range(111, 200), Jog())
    script |= dict.fromkeys(range(200, 700, 10), Jog(velocity=(0, 0.09, 0, 0, 0, 0)))
    for tick in range(4500):
        if order := script.get(tick):
            agent.request(ana, order, agent.time, agent.time)
        agent.tick(agent.time)
    recorder.close()
    return log


@pytest.fixture(scope="session")
def pushes(tmp_path_factory):
    log = tmp_path_factory.mktemp("pushes") / "a.mcap"
    assert run(["sim", "--cell", "push", "--record", str(log), "--seconds", "7"]) == 0
    return log


@pytest.fixture
def in_line():
    """Stands in for ``Workers``, which take seconds to start."""

    class InLine:
        def map(self, work, jobs, progress=None):
            return [work(job) for job in jobs]

    return InLine()

from types import SimpleNamespace

import pytest

from twindeck.comms.events import text_of
from twindeck.comms.messages import Reply
from twindeck.comms.requests import Deploy, RollBack
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.gate.deployment import roll_out


def robot(seed):
    """A real agent, which runs on for a while at each question."""
    agent = build_agent("demo", None, seed, [], paced=False)
    agent.request(console := Console(b"", "a", "ana"), RollBack(), 0.0, 0.0)

    def ask(body, patience=0.0):
        for _ in range(250):
            agent.tick(agent.time)
        refusal = text_of(agent.request(console, body, agent.time, agent.time)) if isinstance(body, Deploy) else ""
        return Reply("", 0, 0, "engineer", refusal, agent.status(agent.time), agent.description)

    return SimpleNamespace(ask=ask, agent=agent)


@pytest.mark.parametrize(("version", "ends_on"), [("v2", "v2"), ("v3", "v1")])
def test_the_rest_get_a_version_only_once_the_first_cell_has_kept_it(monkeypatch, version, ends_on):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    line = {"first": robot(1), "second": robot(2)}
    refusals = roll_out(line, version, "a trial", float)
    assert [each.agent.status(0.0).policy for each in line.values()] == [ends_on] * 2
    assert not refusals if version == ends_on else "failed its probation" in refusals["first"] and "second" in refusals

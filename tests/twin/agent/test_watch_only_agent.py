import numpy as np
from perfect_cell import PerfectRobot
from pretend_cell import ANA, robot_model

from twindeck.comms.events import Code
from twindeck.comms.messages import Percept, Sample, Status, Temperatures
from twindeck.comms.requests import Run, Stop
from twindeck.twin.agent.watch_only_agent import WatchOnlyAgent


def watching():
    robot, told = PerfectRobot(np.zeros(7), 0.02, simulated=False), []
    agent = WatchOnlyAgent(robot_model("demo"), robot, "session", 0.0)
    agent.tick(0.0)
    agent.emit = told.append
    return agent, robot, told


def test_it_streams_what_is_new_and_writes_nothing():
    agent, robot, told = watching()
    assert agent.request(ANA, Run(), 0, 0) == agent.request(ANA, Stop(), 0, 0) == Code.WATCH_ONLY()
    agent.tick(0.05)
    robot.seeing, robot.position[:] = False, np.nan
    agent.tick(0.1)
    robot.fresh = False
    agent.tick(0.19)
    agent.hear(Temperatures(0.0, []))
    agent.tick(0.21)
    assert [type(each) for each in told] == [Percept, Sample, Sample, Status, Temperatures, Status]
    assert (told[1].position, told[1].command) == ([0] * 7, []) and np.isnan(told[2].position).tolist() == [True] * 7
    assert not robot.written and not robot.openings
    assert agent.description.monitored and agent.description.watch_only
    assert (agent.period, agent.assets) == (0.02, robot_model("demo").assets)


def test_it_reports_the_robots_own_stop_and_its_own_trouble():
    agent, robot, _ = watching()
    assert (agent.status(0).mode, agent.status(0).at_rest, agent.status(0).trouble) == ("policy", True, "")
    robot.blocked, robot.drift[2] = "a door", -0.02
    agent.tick(1)
    agent.thread_died(Code.THREAD_DIED("it broke"))
    status = agent.status(1)
    assert (status.mode, status.reason, status.at_rest) == ("stopped", "a door", False) and "it broke" in status.trouble

from types import SimpleNamespace

import numpy as np
import pytest

from twindeck.twin.agent.policy_runner import SessionState
from twindeck.twin.agent.release.observations import LiveObserver
from twindeck.twin.driver import Reading


@pytest.fixture
def walker():
    """A controller that plans every 2 ms."""
    still = np.zeros(1)
    return SimpleNamespace(
        motion=SimpleNamespace(planning_period=0.002, command=still, velocity=still),
        runner=SimpleNamespace(state=None, pictures={"front": 1, "wrist": 2}, velocity_command=None, speed=1.0),
        supervisor=SimpleNamespace(mode="policy"),
        reading=Reading(0.0, still, still, still),
    )


def test_it_is_observed_every_ten_milliseconds_and_at_each_step_with_the_action_before(walker):
    observer, seen = LiveObserver(walker, ["front", "side"]), []
    for plan in range(16):
        walker.runner.state = SessionState(0.0 if plan < 14 else 1.0, 0.02 if plan < 7 else 0.04, plan, 0.0)
        if (each := observer.observe()) is not None:
            seen.append((plan, each.serial, each.stepped, each.session.last_action))
            assert each.pictures == {"front": 1}
    assert seen == [(0, 1, True, 0), (5, 2, False, 4), (7, 3, True, 6), (12, 4, False, 11), (14, 5, True, 14)]

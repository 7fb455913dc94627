import json
import math

import numpy as np
import pytest
from fake_session import live_session
from msgspec.structs import replace
from two_arm_cell import monitored, two_arm_cell

from twindeck.comms.requests import Jog
from twindeck.console.model.jogging import Jogger


def test_jogging_in_the_view_frame_follows_the_camera_and_a_diagonal_is_no_faster():
    jogger = Jogger()
    jogger.frame, jogger.view_heading = "view", math.pi / 2
    jogger.hold("w", {0: 1.0})
    assert jogger.jog(0.0, 6, np.zeros(3), np.eye(3)).velocity == pytest.approx([0, 0.1, 0, 0, 0, 0])
    assert jogger.on_the_way(0.0, 0.2) == pytest.approx([0, 0.02, 0])
    jogger.hold("pad", {0: 1.0, 2: 1.0})
    assert np.linalg.norm(jogger.jog(0.0, 6, np.zeros(3), np.eye(3)).velocity) == pytest.approx(0.1)
    jogger.release_all()
    assert jogger.jog(0.0, 6, np.zeros(3), np.eye(3)).neutral


def test_choosing_another_group_lets_go_of_everything():
    jogger = Jogger()
    jogger.hold("w", {0: 1.0, "close": 1.0})
    jogger.target = np.ones(3)
    jogger.choose_group("left")
    assert jogger.jog(0.0, 6, np.zeros(3), np.eye(3)) == Jog(group="left")
    jogger.hold("w", {0: 1.0})
    assert jogger.jog(0.0, 6, np.zeros(3), np.eye(3)) == Jog(velocity=(0.1, 0, 0, 0, 0, 0), group="left")


@pytest.mark.parametrize(("cell_format", "groups"), [(2, ["left", "right"]), (1, ["left"])])
def test_an_agent_that_knows_no_groups_is_offered_only_its_first(monkeypatch, tmp_path, cell_format, groups):
    store = monitored(two_arm_cell(tmp_path), [])
    cell = json.dumps({"format": cell_format, "name": "a", "robot": {"model": "a.xml"}})
    session = live_session(monkeypatch)
    session.store.apply(replace(store.layout, description=replace(store.layout.description, cell=cell)))
    session.jogger.choose_group("right")
    session.update()
    assert (session.jog_groups, session.jogged_group) == (groups, len(groups) - 1)

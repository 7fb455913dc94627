from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pretend_cell import PretendCell

from twindeck.comms.requests import Jog, Run, TakeOver


@pytest.fixture
def sending(demo, monkeypatch):
    def cell_with(efforts, model=demo):
        cell = PretendCell(model)
        driver = cell.hardware._link.driver
        read = driver.read
        monkeypatch.setattr(driver, "read", lambda: (each := read()) and replace(each, effort=np.array(efforts, float)))
        cell.run(0.6)
        return closing(cell)

    return cell_with


def test_a_calibrated_robot_whose_efforts_are_no_torques_can_be_jogged_but_runs_no_policy(sending, demo):
    junk = [700, 900, 800, 600, 900, 500, 0]
    with sending(junk) as cell:
        assert not cell.ask(Run()) and cell.run(0.3, until=lambda: cell.status.mode == "hold")
        assert cell.status.events.reason.name == "TORQUES_IN_DOUBT"
        assert not cell.ask(TakeOver()) and not cell.run(0.3, Jog(), until=lambda: cell.status.mode != "teleop")
    with sending(junk, demo.using(None)) as cell:
        assert not cell.ask(Run()) and not cell.run(0.3, until=lambda: cell.status.mode == "hold")
        assert not cell.status.trouble


def test_one_that_gives_none_says_that_it_will_not_hold_for_a_collision(sending):
    with sending([0] * 7) as cell:
        assert not cell.ask(Run()) and not cell.run(0.3, until=lambda: cell.status.mode == "hold")
        assert "will not hold for a collision" in cell.status.trouble

import numpy as np
import pytest
from made_up_rovers import rover, state_at
from walker_rig import steering

from twindeck.comms.events import Code
from twindeck.comms.requests import Jog
from twindeck.twin.agent.base_command import BaseCommand, within_speed
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.driver import Reading

CELL = """
[task]
time_budget = 9
command = "[time, position(base)[0], 0]"
[safety]
base = { speed = [1.0, 0.5, 0.4], teleop_speed = [0.5, 0.3, 0.7] }
keep_out = [{ name = "pit", low = [1, -3, 0], high = [2, 3, 1] }]
"""
WHEELS = np.zeros(2)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return rover(tmp_path_factory.mktemp("rover"), cell=CELL)


@pytest.fixture
def commands(model):
    return BaseCommand(model.cell, model.arm.mjcf)


def reading(time=0.0, x=0.0):
    return Reading(time, WHEELS, WHEELS, WHEELS, base=state_at(x, 0, 0))


def test_a_tasks_command_is_worked_out_every_20_ms_from_the_newest_reading(commands):
    told = [commands.of_task(reading(time, x=-time), WHEELS, time, 1.0) for time in (0.1, 0.115, 0.1195, 0.13, 0.14)]
    assert np.array(told) == pytest.approx(np.outer([0.1, 0.1, 0.1195, 0.1195, 0.14], [1, -1, 0]))


def test_at_a_share_of_the_pace_a_tasks_clock_its_command_and_the_speed_limit_all_shrink(commands):
    assert commands.of_task(reading(), WHEELS, 0.8, 0.5) == pytest.approx([0.2, 0, 0]) and not commands.limiting
    assert commands.of_task(reading(1.0), WHEELS, 8.0, 0.5) == pytest.approx([0.5, 0, 0])
    assert commands.limiting == (Code.BASE_SPEED_LIMIT(),)


def test_a_command_that_is_no_number_is_a_fault_for_as_long_as_it_stands(commands):
    for time in (0.1, 0.11):
        with pytest.raises(DrivingFault) as fault:
            commands.of_task(reading(time, x=np.nan), WHEELS, time, 1.0)
        assert fault.value.event == Code.COMMAND_NOT_A_NUMBER()


def test_an_operator_keeps_to_the_lower_of_the_two_speed_limits(commands):
    assert commands.limiting == ()
    assert commands.of_operator(steering(0.2, 0.1, 0.8)) == pytest.approx([0.1, 0.05, 0.4]) and commands.limiting
    assert not commands.of_operator(Jog()).any() and not commands.limiting


def test_the_speed_limit_and_a_zone_are_both_told(commands):
    velocity = commands.of_operator(steering(9.0))
    assert commands.kept_clear(velocity, reading(x=-3.0)) == pytest.approx(velocity)
    assert commands.limiting == (Code.BASE_SPEED_LIMIT(),)
    assert 0 < commands.kept_clear(velocity, reading(x=0.6))[0] < 0.4
    assert commands.limiting == (Code.BASE_SPEED_LIMIT(), Code.NEAR_KEEP_OUT_ZONE("pit"))


@pytest.mark.parametrize(("wanted", "told"), [(2.001, False), (2.01, True)])
def test_a_command_that_is_only_rounded_past_the_limit_is_slowed_without_a_word(wanted, told):
    velocity, events = within_speed(np.array([wanted, 0, 0]), np.full(3, 2.0))
    assert velocity == pytest.approx([2, 0, 0]) and bool(events) == told

import numpy as np
import pytest

from twindeck.comms.messages import Status
from twindeck.comms.requests import BASE, Jog
from twindeck.console.model.jogging import SPEEDS, STEPS, Jogger
from twindeck.console.model.steering import Steering, stance_text


def steered(held, sideways=True):
    jogger = Jogger()
    jogger.base = Steering((0.8, 0.4, 1.0), sideways)
    jogger.choose_group(BASE)
    jogger.speed, jogger.step, jogger.frame = SPEEDS[1], STEPS[1], "joint"
    jogger.hold("keys", held)
    return jogger.jog(0.0, 3, np.zeros(3), np.eye(3))


def test_a_base_takes_a_share_of_its_speeds_whatever_the_frame_and_the_step():
    assert steered({0: 1, 1: -1, 5: 0.5}) == Jog(velocity=(0.4, -0.2, 0, 0, 0, 0.25), group=BASE)


def test_the_controls_of_a_tool_do_nothing_to_it():
    assert steered({2: 1, 3: 1, "home": 1, "close": 1}).neutral


def test_one_that_cannot_go_sideways_turns_on_those_controls():
    assert steered({1: 1, 5: 1}, sideways=False).velocity == (0, 0, 0, 0, 0, 0.5)


@pytest.mark.parametrize(
    ("mode", "stance", "at_rest", "words"),
    [
        ("stopped", None, True, ""),
        ("policy", "balance", False, ""),
        ("policy", "rise", False, "getting up"),
        ("stopped", "balance", False, "still moving · balanced by old"),
        ("hold", "balance", True, "standing · balanced by old"),
        ("hold", "hold", True, "joints held · policy new"),
        ("stopped", "damp", True, "limp · policy new"),
    ],
)
def test_the_banner_says_what_the_legs_do(mode, stance, at_rest, words):
    assert str(stance_text(Status(0, 0, mode, at_rest=at_rest, policy="new", stance=stance, balancing="old"))) == words

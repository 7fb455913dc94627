from types import SimpleNamespace

import pytest

from twindeck.comms.events import Code
from twindeck.twin.agent.camera_histories import CameraHistories, History
from twindeck.twin.agent.exceptions import DrivingFault

PICTURE = SimpleNamespace(size=(4, 3))


def histories(steps, seen_after=0.0):
    """Of the camera ``front``, for a policy at 8 Hz."""
    return CameraHistories(SimpleNamespace(picture_steps={"front": steps}, rate=8.0), 8.0, seen_after)


def test_a_history_gives_the_nearest_value_to_each_age_and_the_newer_of_two():
    history = History([2.0, 1.0, 0.0], 0.25)
    history.add(10.0, "a")
    assert history.values() == ["a", "a", "a"]
    for time, value in ((10.125, "b"), (10.1875, "c"), (11.0, "d"), (11.5, "e"), (12.25, "f")):
        history.add(time, value)
    assert history.values() == ["c", "e", "f"] and len(history) == 4
    history.add(13.0, "g")
    assert history.values() == ["d", "f", "g"] and len(history) == 4


def test_a_picture_may_be_a_second_old_and_as_old_as_the_stretch_of_driving():
    kept = histories([0], seen_after=5.0)
    assert not kept.record(5.0, {"front": (4.99, PICTURE)})
    assert kept.record(6.0, {"front": (5.0, PICTURE)})
    with pytest.raises(DrivingFault) as raised:
        kept.record(6.01, {"front": (5.0, PICTURE)})
    assert raised.value.event == Code.NO_PICTURE("front")


def test_a_camera_is_too_slow_after_nine_intervals_of_over_one_and_a_half_steps():
    def record(interval, pictures):
        kept = histories([-5, -2, 0])
        for time in (10 + count * interval for count in range(pictures)):
            assert kept.record(time, {"front": (time, PICTURE)})

    record(0.375, 20)
    record(0.4, 9)
    with pytest.raises(DrivingFault) as raised:
        record(0.4, 10)
    assert raised.value.event == Code.CAMERA_TOO_SLOW("front", "2.5", "4")

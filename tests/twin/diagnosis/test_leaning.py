import pytest
from walks import streamed, watched

from twindeck.twin.physics.model import Model


@pytest.mark.parametrize(
    ("fault", "seconds", "cause"),
    [("traction=0.05@1", 4, "wheel_slip"), pytest.param("part_offset=45@8", 18, "part_moved", marks=pytest.mark.slow)],
)
def test_a_wheel_is_blamed_for_slipping_unless_the_arm_leans_on_the_table(fault, seconds, cause):
    store = watched(streamed(Model.load("station"), seconds, fault, seed=0))
    assert [each.cause for each in store.alarms.values()] == [cause]

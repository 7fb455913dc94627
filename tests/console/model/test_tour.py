from types import SimpleNamespace

from two_arm_cell import monitored

from twindeck.comms.events import Code
from twindeck.comms.messages import EpisodeEnded, Status, StatusEvents
from twindeck.console.model.tour import WHEELED_STEPS, Tour
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.physics.model import Model


def test_the_tour_on_wheels_waits_for_a_new_failure_and_for_the_zone_and_takes_its_fault_away():
    model, asked = Model.load("station"), []
    session = SimpleNamespace(
        store=monitored(model, [], simulated=True),
        arm=model.arm,
        operator=SimpleNamespace(request=asked.append),
        value=lambda _: 0.0,
        alarm_list=SimpleNamespace(rows=[]),
        status=Status(0.0, 0.0, "policy", previous="station-v1"),
    )
    tour = Tour(session, 1)
    assert tour.is_possible and tour.steps is WHEELED_STEPS

    def step_after(*, episode=None, mode="policy", limiting=(), previous="station-v1"):
        if episode is not None:
            time, success = episode
            session.store.episodes.append(EpisodeAt(time, EpisodeEnded(time, 1, "", 1.0, {"dock": success}), {}))
        session.status = Status(0.0, 0.0, mode, previous=previous, events=StatusEvents(None, None, limiting))
        tour.update()
        return tour.index

    tour.advance()
    tour.began = 5.0
    assert [step_after(episode=each) for each in ((4.0, False), (9.0, True), (20.0, False))] == [2, 2, 3]
    tour.index, tour.began = 2, 30.0
    assert [step_after(), step_after(mode="hold")] == [2, 3]
    tour.advance()
    assert [each.fault for each in asked] == ["traction", "clear"]
    assert [step_after(), step_after(), step_after(mode="teleop")] == [5, 5, 6]
    assert step_after(mode="teleop", limiting=(Code.NEAR_OBSTACLE("station"),)) == 6
    assert step_after(mode="teleop", limiting=(Code.NEAR_KEEP_OUT_ZONE("walkway"),)) == 7
    assert [step_after(), step_after(), step_after(previous="")] == [8, 8, 9]
    tour.advance()
    assert tour.step is None and len(asked) == 2

import numpy as np
import pytest
from msgspec.structs import replace
from pretend_cell import PretendRobot, Vision, robot_model, start_pose
from slider_cell import TASK, gantry

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Percept
from twindeck.twin.driver import Reading
from twindeck.twin.drivers.episodes import HardwareEpisodes
from twindeck.twin.drivers.hardware import Hardware
from twindeck.twin.drivers.sightings import Sightings
from twindeck.twin.spec.cell import ObjectStart

STILL = np.zeros(3)


def seeing(drawer):
    pose = (0.0, 0.4 + drawer, 0.3, 0.7071, 0.0, 0.0, 0.7071)
    return Reading(1.0, STILL, STILL, STILL, Percept(1.0, 1.0, (0, 0, 0), 0.0, objects={"drawer": pose}))


def episodes_of(folder, more=""):
    model = gantry(folder, TASK + more)
    episodes = HardwareEpisodes(model.cell.task, model.arm)
    episodes.prepare(0.0)
    return episodes


def test_a_real_robots_episode_is_judged_from_what_is_streamed(tmp_path):
    episodes = episodes_of(tmp_path)
    assert episodes.may_begin and not episodes.finished(seeing(0.05), STILL)
    assert episodes.criteria() == {"shut": False}
    assert episodes.finished(seeing(0.15), STILL) and episodes.criteria() == {"shut": True}


@pytest.mark.parametrize("judge", ["stream", "outside"])
def test_a_word_from_outside_counts_once_whoever_else_judges(tmp_path, judge):
    episodes = episodes_of(tmp_path, f'judge = "{judge}"')
    assert episodes.finished(seeing(0.15), STILL) == (judge == "stream")
    episodes.hear(EpisodeEnded(1.0, 1, "", 1.0, {"inspected": False}))
    assert episodes.finished(seeing(0.15), STILL) and episodes.criteria() == {"inspected": False}
    episodes.prepare(2.0)
    assert not episodes.finished(seeing(0.0), STILL) and not all(episodes.criteria().values())


def test_an_episode_that_is_reset_from_outside_waits_for_its_start_each_time(tmp_path):
    episodes = episodes_of(tmp_path, 'reset = "outside"')
    assert not episodes.may_begin
    episodes.hear(EpisodeStarted(1.0, 1, "", ""))
    assert episodes.may_begin
    episodes.prepare(2.0)
    assert not episodes.may_begin


def test_objects_that_are_told_of_one_by_one_make_a_view_as_old_as_the_oldest(tmp_path):
    sightings = Sightings(gantry(tmp_path).cell.task)

    def told(time, *names):
        whole = sightings.whole(Percept(time, time, (0, 0, 0), 0.0, objects=dict.fromkeys(names, (time,) * 7)))
        return whole and (whole.time, whole.captured, [state[0] for state in whole.objects.values()])

    assert told(1, "ball", "stranger") is None and told(2, "drawer") is None
    assert told(3, "marker") == (1, 1, [1, 2, 3])
    assert told(4, "drawer", "marker") == (1, 1, [1, 4, 4])
    assert told(5, "ball") == (4, 4, [5, 4, 4])
    assert told(6, "ball", "drawer", "marker") == (6, 6, [6, 6, 6])


def test_a_real_robot_has_no_view_while_an_object_has_never_been_seen():
    model = robot_model("demo")
    robot = PretendRobot(model.arm.joints, start_pose(model))
    for more, seen in (({}, True), ({"other": ObjectStart()}, False)):
        task = replace(model.cell.task, objects=model.cell.task.objects | more)
        hardware = Hardware(robot.open_driver, model.arm, 50, Vision(), model.cell.safety, lambda: 1.0, task)
        assert (hardware.read().percept is not None) == seen

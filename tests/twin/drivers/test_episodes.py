import numpy as np
import pytest
from slider_cell import TASK, gantry

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Percept
from twindeck.twin.driver import Reading
from twindeck.twin.drivers.episodes import HardwareEpisodes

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

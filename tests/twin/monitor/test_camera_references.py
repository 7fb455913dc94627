import pytest
from msgspec.structs import replace

from tests.support.cluttered_view import DESCRIPTION, clutter, shifted, stream
from tests.support.handed_monitor import HandedMonitor
from twindeck.comms.messages import Asset, Picture, Sample
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.monitor import accepted_views
from twindeck.twin.sources.excerpts import write_excerpt
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import work_through
from twindeck.twin.spec.calibration import Calibration


def knocked(time):
    return shifted(clutter(), 4)


def found_again(path):
    alarms = {each.number: each for each in work_through(LogSource(path, SourceOptions())) if isinstance(each, Alarm)}
    return [(each.cause, each.time, each.raised, each.estimate) for each in alarms.values()]


def test_a_camera_that_was_knocked_while_the_monitor_was_down_is_found_live_and_in_the_recording(tmp_path):
    monitor = HandedMonitor().take([DESCRIPTION, *stream(0, 3)])
    monitor.restart(asked=True).take(stream(100, 108, knocked))
    (alarm,) = monitor.alarms()
    writer = monitor.live.writer
    monitor.close()
    alone = writer.path.rename(tmp_path / "alone.mcap")
    assert found_again(alone) == [("camera_moved", alarm.time, alarm.raised, 4.0)]
    write_excerpt(LogSource(alone, SourceOptions()), tmp_path / "clip.mcap", 104, 108)
    assert [each[0] for each in found_again(tmp_path / "clip.mcap")] == ["camera_moved"]


def test_an_acknowledged_change_that_stays_becomes_the_normal_view(monkeypatch):
    monkeypatch.setattr(accepted_views, "ACCEPTED_SECONDS", 2.0)
    monitor = HandedMonitor().take([DESCRIPTION, *stream(0, 3), *stream(3, 9, knocked)], batch=20)
    (alarm,) = monitor.alarms()
    monitor.log.alarms.acknowledge([alarm.id], "Ana", monitor.log.now)
    monitor.take(stream(9, 16, knocked), batch=20)
    monitor.restart(asked=True).take(stream(20, 24, knocked))
    (alarm,) = monitor.alarms()
    monitor.close()
    assert 11 <= alarm.cleared < 13


@pytest.mark.parametrize("calibrated", [True, False])
def test_only_a_new_pose_clears_the_move_of_a_camera_that_has_one(demo, calibrated):
    def header(model, edition):
        description = model.describe(replace(DESCRIPTION, joints=model.arm.joints, edition=edition))
        return [*(Asset(*each) for each in model.assets.items()), description]

    def still(*arguments):
        for each in stream(*arguments, camera="front"):
            yield each if isinstance(each, Picture) else Sample(each.time, demo.arm.rest.tolist())

    monitor = HandedMonitor().take([*header(demo, 0), *still(0, 3), *still(3, 6, knocked)])
    front = demo.cameras["front"]
    cameras = (replace(front, position=(1.25, -0.41, 0.8)) if calibrated else front,)
    model = demo.using(replace(demo.calibration or Calibration(), cameras=cameras))
    monitor.take([*header(model, 1), *still(6, 10, knocked)])
    active = [each.cause for each in monitor.alarms() if each.cleared is None]
    monitor.close()
    assert active == ([] if calibrated else ["camera_moved"])

import numpy as np
from fallen_walker import small_fall

from twindeck.console.model import base_path
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Series
from twindeck.twin.logs.base_signals import imu_columns
from twindeck.twin.logs.joint_log import Signals
from twindeck.twin.sources.options import SourceOptions


def test_the_camera_does_not_bob_and_the_path_begins_where_the_base_was_put():
    time = np.arange(0, 10, 0.02)
    sway = 0.03 * np.sin(2 * np.pi * 1.5 * time)
    store = Store()
    store.apply(
        Series.of(Signals(time, {"base.x": 0.5 * time - 20 * (time > 8), "base.y": sway, "base.z": 0.7 + sway}))
    )
    points = np.array([base_path.followed_point(store, each, 2.0) for each in time[100:400]])
    assert np.ptp(points[:, 1:], axis=0).max() < 0.01 and np.ptp(np.diff(points[:, 0])) < 1e-3
    assert base_path.path(store, 7.0)[0, 0] == 0 and base_path.path(store, 9.0)[:, 0].max() < -15


def test_a_log_with_an_imu_is_followed_and_drawn_falling(console, tmp_path):
    fall = small_fall()
    path = fall.table(tmp_path / "log.csv", dict(zip(imu_columns(""), fall.imu.T, strict=True)))
    replay = console(path, source_options=SourceOptions(str(fall.cell)), at=0.0)
    view, session = replay.window.viewport, replay.session
    replay.loaded()

    def trunk_at(time):
        session.go_to(time)
        view.refresh()
        return view._scene.poses(session)[0][session.arm.base]

    assert trunk_at(0.5)[2, 2] > 0.95 and "estimated" in str(view._base.remark)
    view.camera.orbit(100, 20)
    orbit = view.camera.azimuth, view.camera.elevation
    fallen = trunk_at(fall.log.time[-1])
    assert fallen[2, 2] < 0.5 and (view.camera.azimuth, view.camera.elevation) == orbit
    assert np.linalg.norm(view.camera.centre - fallen[:3, 3]) < 0.25 * view.camera.distance
    riding, point = view._base.riding(view.camera), np.array([[0.0, 0, 0.3]])
    assert np.allclose(riding.pixels(point, 600, 400), view.camera.pixels(fallen[None, :3, 3], 600, 400), atol=0.1)
    replay.click(view.follow_button)
    centre = view.camera.centre.copy()
    trunk_at(0.5)
    assert (view.camera.centre == centre).all()

import io
from concurrent.futures import wait
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from twindeck.comms.messages import Description
from twindeck.console.bench.board_views import BOARD, BoardRig
from twindeck.console.model.camera_capture import CameraCapture
from twindeck.twin.calibration.camera.boards import Board
from twindeck.twin.calibration.camera.streamed_twin import write_twin
from twindeck.twin.physics.model import Model


class Operator:
    """Stands in for a session, in which the arm and the picture are what the test says."""

    def __init__(self, arm):
        self.store = SimpleNamespace(end=0.0, values=lambda _, time: self.joints + self.speed * time)
        self.capture = CameraCapture(self, arm, "wrist", Board.parse(BOARD), 0)

    def picture(self, camera):
        return self.store.end, self.jpeg, self.age

    def show(self, picture, joints, speed=0.0, age=0.0):
        file = io.BytesIO()
        picture.save(file, "JPEG")
        self.jpeg, self.joints, self.speed, self.age = file.getvalue(), joints, speed, age
        self.store.end += 1
        self.capture.update()
        wait(filter(None, [self.capture._search]))
        self.capture.update()
        return str(self.capture.state), len(self.capture.views)


def test_a_view_is_taken_only_at_rest_somewhere_new_and_the_views_solve(twindeck, tmp_path):
    random = np.random.default_rng(3)
    model = Model.load("ur5e")
    rig = BoardRig.drawn(model, random, 7, on_tool=True)
    pictures = [rig.picture(joints, random) for joints in rig.joints]
    operator = Operator(model.arm)
    first = pictures[0], rig.joints[0]
    assert operator.show(*first, age=10) == ("No fresh picture from this camera", 0)
    assert operator.show(Image.new("L", (64, 48)), rig.joints[0]) == ("Board not seen: bring all of it into view", 0)
    assert operator.show(*first, speed=0.01) == ("Board seen: stop the arm to take a view", 0)
    assert operator.show(pictures[0], np.full(6, np.nan))[1] == 0
    assert [operator.show(*first)[1] for _ in range(2)] == [1, 1]
    assert "Turn the tool" in str(operator.capture.diversity.advice)
    for view in zip(pictures, rig.joints, strict=True):
        operator.show(*view)
    operator.capture.close()
    assert "Add views" in str(operator.capture.diversity.advice)

    description = model.describe(Description("session", "arm", model.arm.joints))
    write_twin(SimpleNamespace(description=description, mjcf=model.arm.mjcf, calibration=None), tmp_path / "robot.twin")
    options = "--board", BOARD, "--on", "tool", "--robot", tmp_path / "robot.twin", "--out", tmp_path / "new.json"
    found = twindeck("calibrate-camera", operator.capture.save(tmp_path), *options, "--json").json
    assert found["position"] == pytest.approx(rig.camera[:3, 3], abs=0.001)

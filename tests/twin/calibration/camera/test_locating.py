"""The estimator, on corners that are projected rather than looked for."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from msgspec import structs

from twindeck.console.bench.board_views import BOARD, BoardRig, pose_rows
from twindeck.twin.calibration.camera.board_views import GivenLens, fitted_views
from twindeck.twin.calibration.camera.boards import Board
from twindeck.twin.calibration.camera.corners import Corners
from twindeck.twin.calibration.camera.locating import ObservedViews, Undetermined, locate_camera
from twindeck.twin.calibration.camera.poses import inverse, lever, step_between, stepped
from twindeck.twin.calibration.camera.tool_motion import JointMotion, PoseMotion, ViewTrack
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model

ROBOT_NOISE = np.repeat([0.001, 0.0004], 3)


@pytest.fixture(scope="module")
def ur5e():
    return Model.load("ur5e")


class Scene:
    """Each view's corners come in an order that the board's symmetry allows, drawn at random."""

    def __init__(self, model, seed, views=12, on_tool=True, board=BOARD, pixel_noise=0.15, robot_noise=ROBOT_NOISE):
        self.random = np.random.default_rng(seed)
        self.rig = BoardRig.drawn(model, self.random, views, on_tool=on_tool)
        self.on_tool = on_tool
        self.board = Board.parse(board)
        self.pixel_noise = pixel_noise
        self.true_tool = self.rig.tool_poses(self.rig.joints)
        self.tool = stepped(self.true_tool, self.random.normal(0, robot_noise, (views, 6)))

    def pixels(self):
        rig, board = self.rig, self.board
        for link in inverse(self.true_tool) if self.on_tool else self.true_tool:
            pose = inverse(rig.camera) @ link @ rig.board @ self.random.choice(board.symmetries)
            points = board.corners @ pose[:3, :3].T + pose[:3, 3]
            lens = rig.geometry.matrix, rig.geometry.coefficients
            yield self.random.normal(
                cv2.projectPoints(points, np.zeros(3), np.zeros(3), *lens)[0][:, 0], self.pixel_noise
            )

    def locate(self, *, stated=None, lens=None, motion=None, on_tool=None, pixels=None):
        board = Board.parse(stated) if stated else self.board
        corners = [Corners(board.corners, each) for each in pixels or self.pixels()]
        views, left_out = fitted_views(corners, (640, 480), board, lens or GivenLens())
        kept = np.array([index for index in range(len(corners)) if index not in left_out])
        motion = motion or PoseMotion(ViewTrack.still(pose_rows(self.tool[kept])))
        observed = ObservedViews([str(each) for each in kept], motion, views, kept)
        return locate_camera([observed], on_tool=self.on_tool if on_tool is None else on_tool)

    def miss(self, located):
        return step_between(self.rig.camera, located.camera)

    def assert_found(self, located, length=0.002, angle=0.3):
        miss = self.miss(located)
        assert np.linalg.norm(miss[3:]) < length
        assert np.degrees(np.linalg.norm(miss[:3])) < angle


def test_a_lever_is_the_derivative_of_a_carried_pose():
    random = np.random.default_rng(0)
    frame, carried = stepped(np.tile(np.eye(4), (2, 1, 1)), random.normal(size=(2, 6)))
    step = 1e-6 * random.normal(size=6)
    moved = step_between(frame @ carried, stepped(frame, step) @ carried)
    arm = (frame @ carried - frame)[None, :3, 3]
    assert lever(np.eye(3), arm)[0] @ step == pytest.approx(moved, abs=1e-10)


@pytest.mark.parametrize("on_tool", [True, False])
@pytest.mark.parametrize("board", [BOARD, "chess:6x6:0.03"])
def test_the_camera_is_found_whichever_corner_comes_first(ur5e, on_tool, board):
    scene = Scene(ur5e, 1, on_tool=on_tool, board=board)
    located = scene.locate()
    scene.assert_found(located)
    assert not located.left_out
    assert located.lens[:4] == pytest.approx(scene.rig.geometry.intrinsics, abs=3)


def test_wrong_poses_among_few_are_named_and_do_no_harm(ur5e):
    scene = Scene(ur5e, 2, views=9)
    scene.tool[2, :3, 3] += 0.012
    scene.tool[6] = scene.tool[5]
    located = scene.locate()
    assert set(located.left_out) == {"2", "6"}
    scene.assert_found(located)


def test_stray_corners_and_a_smeared_picture_are_left_out(ur5e):
    scene = Scene(ur5e, 3)
    pixels = list(scene.pixels())
    pixels[1][7] += 9
    pixels[4] += scene.random.normal(0, 3, pixels[4].shape)
    located = scene.locate(pixels=pixels)
    assert located.views == 11
    assert located.pixel_error < 0.25


@pytest.mark.parametrize("rectified", [True, False])
def test_given_intrinsics_are_kept_and_distortion_is_fitted_only_where_there_is_some(ur5e, rectified):
    scene = Scene(ur5e, 4)
    geometry = structs.replace(scene.rig.geometry, distortion=() if rectified else (-0.25, 0.1))
    scene.rig = replace(scene.rig, geometry=geometry)
    located = scene.locate(lens=GivenLens(geometry.intrinsics))
    assert tuple(located.lens[:4]) == pytest.approx(geometry.intrinsics)
    assert located.lens[4:].any() != rectified
    scene.assert_found(located)


def test_each_mistake_is_named(ur5e):
    scene = Scene(ur5e, 5)
    with pytest.raises(InputError, match="on the tool, not on the base"):
        scene.locate(on_tool=False)
    with pytest.raises(InputError, match=r"squares are 2(5|4\.9).* mm, not 35"):
        scene.locate(stated="chess:9x6:0.035")
    with pytest.raises(InputError, match="intrinsics do not suit"):
        scene.locate(lens=GivenLens((1200, 1200, 640, 480)))
    doubtful = np.multiply(scene.rig.geometry.intrinsics, [1.04, 1.04, 1, 1])
    assert "Check the intrinsics" in str(
        Scene(ur5e, 5, pixel_noise=0.05, robot_noise=5 * ROBOT_NOISE).locate(lens=GivenLens(tuple(doubtful))).notes
    )
    scene.tool = np.roll(scene.tool, 1, axis=0)
    with pytest.raises(InputError, match="do not agree"):
        scene.locate()


def test_a_slightly_misprinted_board_is_measured_by_a_good_robot(ur5e):
    scene = Scene(ur5e, 6, robot_noise=ROBOT_NOISE / 10)
    located = scene.locate(stated="chess:9x6:0.0254")
    scene.assert_found(located, length=0.001)
    assert "That size is used" in str(located.notes[0])


@pytest.mark.parametrize("on_tool", [True, False])
def test_a_board_of_another_size_is_taken_as_stated_with_a_warning_and_an_interval_that_holds(ur5e, on_tool):
    scene = Scene(ur5e, 10, views=8, on_tool=on_tool)
    located = scene.locate(stated="chess:9x6:0.0225")
    assert re.search(r"squares are 2(5|4\.9).* mm, not 22.5", located.warning)
    assert np.linalg.norm(scene.miss(located)[3:]) > 0.02
    assert (np.abs(scene.miss(located)) < located.interval).all()


def test_no_zeros_are_found_with_a_board_of_another_size(ur5e):
    scene = Scene(ur5e, 10)
    with pytest.raises(InputError, match=r"not 22\.5"):
        scene.locate(stated="chess:9x6:0.0225", motion=JointMotion(ur5e.arm, 0, ViewTrack.still(scene.rig.joints)))


def test_the_interval_allows_for_given_intrinsics_that_the_pictures_contradict(ur5e):
    covered = []
    for seed in range(11, 15):
        scene = Scene(ur5e, seed, on_tool=bool(seed % 2), robot_noise=ROBOT_NOISE / 10)
        wrong = scene.locate(lens=GivenLens(tuple(np.add(scene.rig.geometry.intrinsics, [6, 6, 4, -4]))))
        covered.append(np.abs(scene.miss(wrong)) < wrong.interval)
    assert np.mean(covered) >= 0.9
    assert scene.locate(lens=GivenLens(scene.rig.geometry.intrinsics)).widest[0] < 0.0005


def test_views_that_leave_the_camera_open_get_a_warning_and_then_a_refusal(ur5e):
    scene = Scene(ur5e, 7, views=6, robot_noise=np.repeat([0.02, 0.02], 3))
    located = scene.locate()
    assert "leave the camera open" in located.warning
    assert (np.abs(scene.miss(located)) < located.interval).all()
    assert not Scene(ur5e, 7, views=6).locate().warning
    with pytest.raises(Undetermined, match="leave the camera open"):
        Scene(ur5e, 7, views=5, robot_noise=np.repeat([0.02, 0.04], 3)).locate()


@pytest.mark.parametrize("on_tool", [True, False])
def test_joint_zeros_are_found_but_for_those_that_only_move_a_frame(ur5e, on_tool):
    scene = Scene(ur5e, 8, views=20, on_tool=on_tool)
    zeros = np.radians([0, 1.5, -2, 0.4, 1, 0])
    found = scene.locate(motion=JointMotion(ur5e.arm, 0, ViewTrack.still(scene.rig.joints - zeros))).zeros
    assert found.undetermined == ("shoulder_pan_joint", "wrist_3_joint")
    assert list(found.changes.values()) == pytest.approx(zeros[1:5], abs=np.radians(0.1))


def test_zeros_that_are_right_are_not_changed(ur5e):
    scene = Scene(ur5e, 9, views=20)
    readings = scene.random.normal(scene.rig.joints, 3e-4)
    found = scene.locate(motion=JointMotion(ur5e.arm, 0, ViewTrack.still(readings))).zeros
    assert (found.changes, len(found.intervals)) == ({}, 4)


@pytest.mark.slow
def test_the_intervals_cover_and_are_not_idly_wide(ur5e):
    shares = []
    for seed in range(100, 140):
        scene = Scene(ur5e, seed, views=10, on_tool=bool(seed % 2))
        located = scene.locate()
        shares.append(np.abs(scene.miss(located)) / located.interval)
    assert np.mean(np.array(shares) < 1) >= 0.95
    assert np.median(shares) > 0.15

import numpy as np

from twindeck.twin.physics.kinematics import Kinematics


def test_the_tool_for_many_poses_is_that_for_each(demo):
    kinematics, poses = Kinematics(demo.arm), np.random.default_rng(0).normal(size=(4, 7))
    for pose, *found in zip(poses, *kinematics.tool_at(poses), strict=True):
        np.testing.assert_equal(found, [kinematics.move(pose), kinematics.tool_rotation, kinematics.jacobian()[:3]])

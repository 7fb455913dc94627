"""Which of a log's frames are a model's own links."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics

_HALF_TURN = np.diag([-1.0, -1.0, 1.0, 1.0])
_UR_ARM = ("shoulder_lift_joint", "elbow_joint")


class LinkFrames:
    """A frame may have a prefix, as ``ur_base_link`` has, and ``_link`` after the model's name for it."""

    def __init__(self, arm: Arm, frames: Sequence[str]) -> None:
        model = arm.model
        roots = set(model.body_rootid[model.jnt_bodyid[arm.ids]].tolist())
        bodies = {model.body(body).name: body for body in range(model.nbody) if model.body_rootid[body] in roots}
        bodies.pop("", None)
        spellings = {*bodies, *(f"{name}_link" for name in bodies), "base_link"}
        prefix = _prefix(frames, spellings)
        self.own = {prefix + name for name in (*spellings, "base_link_inertia")} & set(frames)
        anchors = {name: (body, np.eye(4)) for name, body in bodies.items()}
        if "base_link" not in bodies:
            anchors = _bases(arm) | {name: each for name, each in anchors.items() if name != "base"}
        elif "world" in anchors:
            anchors["world"] = anchors.pop("world")  # the log may have the robot elsewhere in its world
        self._anchors = {prefix + name: each for name, each in anchors.items()}

    def anchors(self, bodies: Floats) -> dict[str, Floats]:
        """Their poses, base first, from those of the model's bodies as (bodies, 3, 4)."""
        return {name: np.vstack([bodies[body], (0, 0, 0, 1)]) @ turn for name, (body, turn) in self._anchors.items()}


def _prefix(frames: Sequence[str], links: set[str]) -> str:
    """The one that most links have. One link alone, such as ``camera_base_link``, proves none."""
    counts = Counter(frame.removesuffix(link) for frame in frames for link in links if frame.endswith(link))
    prefix, count = max(counts.items(), key=lambda each: (each[1], -len(each[0])), default=("", 0))
    return prefix if count > 1 else ""


def _bases(arm: Arm) -> dict[str, tuple[int, Floats]]:
    """A UR arm has two. At zero it reaches along x of ``base_link``, and against x of ``base``, its controller's."""
    link = np.eye(4)
    if not set(_UR_ARM) <= set(arm.joints):
        return {"base_link": (arm.base, link), "base": (arm.base, link)}
    kinematics = Kinematics(arm)
    kinematics.move(np.zeros(len(arm.joints)))
    shoulder, elbow = kinematics.data.xanchor[[arm.ids[arm.joints.index(name)] for name in _UR_ARM]]
    if (elbow - shoulder) @ kinematics.body_poses()[arm.base, :, 0] < 0:
        link = _HALF_TURN
    return {"base_link": (arm.base, link), "base": (arm.base, link @ _HALF_TURN)}

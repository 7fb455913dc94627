"""Cells that the product has never seen, written out as files."""

import numpy as np

from twindeck.twin.policy.manifest import Action, Input, Manifest, PolicyAnswer
from twindeck.twin.task.checking import checked_model

TENDON_GRIPPER = """
<body pos="0 0.01 0.05"><joint name="finger_left" type="slide" axis="0 1 0" range="0 0.04" armature="0.1"/>
  <geom type="box" size="0.005 0.004 0.02" mass="0.02"/></body>
<body pos="0 -0.01 0.05"><joint name="finger_right" type="slide" axis="0 -1 0" range="0 0.04" armature="0.1"/>
  <geom type="box" size="0.005 0.004 0.02" mass="0.02"/></body>
"""
TENDON = """
<tendon><fixed name="split">
  <joint joint="finger_left" coef="0.5"/><joint joint="finger_right" coef="0.5"/></fixed></tendon>
<equality><joint joint1="finger_left" joint2="finger_right"/></equality>
<actuator><general tendon="split" ctrlrange="0 255" gainprm="0.0157" biastype="affine" biasprm="0 -100 -10"/></actuator>
"""
MIMIC = '<equality><joint joint1="j/2" joint2="j/1" polycoef="0 -1 0 0 0"/></equality>'
BALLS = """
<geom type="plane" size="3 3 0.1"/>
<body name="ball" pos="1 0 0.05"><freejoint/><geom size="0.05" mass="0.2"/></body>
<body name="big box" pos="1 1 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1" mass="3"/></body>
<body name="mark" mocap="true" pos="1 -1 0"/>
"""
ROLLING = """
[task]
time_budget = 1.0
objects.ball = { low = [0.9, 0, 0.05], high = [1.1, 0, 0.05] }
objects."big box" = {}
objects.mark = {}
[task.criteria]
left = { once = "position(ball)[1] > 0.3" }
right = "position(ball)[1] < -0.3"
[safety]
tool_speed = 2.0
"""


def made_up_cell(folder, joints=5, task="", hand="", extra="", scene=""):
    """A chain of that many hinges, 0.6 m long, on a post."""
    length = 0.6 / joints
    links = "".join(
        f'<body pos="0 0 {length if index else 0.5}"><joint name="j/{index}" axis="{index % 2} {1 - index % 2} 0" '
        f'range="-2 2" damping="0.5" armature="0.05"/>'
        f'<geom type="capsule" size="0.004" fromto="0 0 0 0 0 {length}" mass="0.2"/>'
        for index in range(joints)
    )
    robot = f'{links}<site name="tool" pos="0 0 {length}"/>{hand}{"</body>" * joints}'
    text = f'<mujoco><compiler angle="radian"/><worldbody>{robot}{scene}</worldbody>{extra}</mujoco>'
    (folder / "robot.xml").write_text(text)
    (folder / "cell.toml").write_text(f'format = 2\nname = "Made up"\n[robot]\nmodel = "robot.xml"\n{task}')
    return checked_model(folder / "cell.toml")


class SteadyPolicy:
    """Turns every joint at one speed, and keeps what it is shown."""

    hash = ""
    steps = 1

    def __init__(self, joints, speed, *quantities):
        inputs = {text: Input((text,)) for text in quantities}
        self.manifest = Manifest(2, "steady", 20, inputs=inputs, actions=(Action("velocity"),))
        self.action = np.full((1, joints), speed)
        self.shown = []

    def act(self, inputs, memory):
        self.shown.append(inputs)
        return PolicyAnswer(self.action)

    def interrupt(self):
        pass

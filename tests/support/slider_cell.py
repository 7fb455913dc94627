"""A small cell that is nothing like the pick: a gantry, a ball, a drawer, a door and a marker."""

from twindeck.twin.task.checking import checked_model

SCENE = """
<mujoco>
  <compiler angle="radian"/>
  <worldbody>
    <geom name="floor" type="plane" size="2 2 0.1"/>
    <body name="bridge" pos="0 0 0.3" gravcomp="1">
      <joint name="x" type="slide" axis="1 0 0" range="-1 1"/><geom size="0.02" mass="1" contype="0" conaffinity="0"/>
      <body name="carriage" gravcomp="1">
        <joint name="y" type="slide" axis="0 1 0" range="-1 1"/><geom size="0.02" mass="1" contype="0" conaffinity="0"/>
        <body name="ram" gravcomp="1">
          <joint name="z" type="slide" axis="0 0 1" range="-0.28 0.2"/><geom name="tip" size="0.02" mass="1"/>
          <site name="tcp"/>
        </body>
      </body>
    </body>
    <body name="ball" pos="0.3 0 0.03">
      <freejoint/><geom size="0.03" mass="0.1"/><site name="spot" pos="0 0 0.03"/>
    </body>
    <body name="cabinet" pos="0 0.4 0.3" euler="0 0 1.5707963">
      <body name="drawer">
        <joint name="runner" type="slide" axis="1 0 0" range="0 0.2" damping="5"/>
        <geom type="box" size="0.05 0.1 0.05" mass="0.3"/>
      </body>
    </body>
    <body name="door" pos="-0.6 0 0.3">
      <joint name="hinge" pos="0 0.1 0" axis="0 0 1" range="0 4" damping="0.1"/><geom type="box" size="0.01 0.1 0.1"/>
    </body>
    <body name="marker" mocap="true" pos="0.5 0.2 0"><geom size="0.01" contype="0" conaffinity="0"/></body>
  </worldbody>
  <actuator>
    <position joint="x" kp="3000" kv="190"/><position joint="y" kp="2000" kv="130"/>
    <position joint="z" kp="1000" kv="60"/>
  </actuator>
  <sensor>
    <framepos name="spot_position" objtype="site" objname="spot"/><force name="wrist" site="tcp"/>
    <jointpos name="door_angle" joint="hinge"/>
  </sensor>
  <keyframe><key name="ready" qpos="0.1 0 -0.1  0.2 0.1 0.03 1 0 0 0  0.05 1"/></keyframe>
</mujoco>
"""
TASK = """
time_budget = 3.0
objects = { ball = {}, drawer = {}, marker = {} }
criteria.shut = "joint_position(runner) > 0.1"
"""


def write_cell(folder, task=TASK, more=""):
    (folder / "scene.xml").write_text(SCENE)
    path = folder / "cell.toml"
    path.write_text(f'format = 2\nname = "Gantry"\nrobot.model = "scene.xml"\n{more}\n[task]{task}')
    return path


def gantry(folder, task=TASK, more=""):
    return checked_model(write_cell(folder, task, more))

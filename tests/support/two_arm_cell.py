"""Two small arms over a table, with a block and a marker, and ways to run them past the monitor."""

from twindeck.comms.messages import Asset, Description
from twindeck.twin.history.store import Store
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.task.checking import checked_model


def _arm(name, y):
    return f"""
    <body pos="0 {y} 0.5" gravcomp="1"><joint name="{name}_pan" axis="0 0 1"/><geom size="0.04"/>
      <body gravcomp="1"><joint name="{name}_lift"/><geom type="capsule" fromto="0.1 0 0 0.3 0 0"/>
        <body pos="0.3 0 0" gravcomp="1"><joint name="{name}_elbow"/><geom type="capsule" fromto="0 0 0 0 0 -0.25"/>
          <site name="{name}_tip" pos="0 0 -0.25"/>
    </body></body></body>"""


_SERVOS = [f'<position joint="{side}_{joint}"/>' for side in ("left", "right") for joint in ("pan", "lift", "elbow")]
SCENE = f"""<mujoco><compiler angle="radian"/>
  <default>
    <joint axis="0 1 0" range="-0.5 0.5" armature="0.1" damping="1" frictionloss="0.8"/><geom size="0.02" mass="1"/>
    <position kp="900" kv="40" forcerange="-40 40"/>
  </default>
  <worldbody>
    <geom name="table" type="plane" size="2 2 0.1"/>{_arm("left", 0.5)}{_arm("right", -0.5)}
    <body name="block" pos="1 0 0.15"><freejoint/><geom type="box" size="0.05 0.05 0.15" mass="0.3"/></body>
    <body name="marker" mocap="true" pos="1 1 0.1"><geom contype="0" conaffinity="0" rgba="0 1 0 1"/></body>
  </worldbody>
  <actuator>{"".join(_SERVOS)}</actuator></mujoco>"""
CELL = """
format = 2
name = "Two arms"
robot = { model = "scene.xml", tool = "left_tip", groups = { left = "left_tip", right = "right_tip" } }
safety = { joint_speed = 2.0, joint_acceleration = 20.0, tool_speed = 1.0, contact_force = 8.0 }
[task]
time_budget = 1.0
objects = { block = { low = [0.9, -0.1, 0.15], high = [1.1, 0.1, 0.15] }, marker = { rotation = "any" } }
"""


def two_arm_cell(folder, task=""):
    (folder / "scene.xml").write_text(SCENE)
    (folder / "cell.toml").write_text(CELL + task)
    return checked_model(folder / "cell.toml")


def monitored(model, messages, **described):
    """The store that the monitor fills from these."""
    pipeline, store = Pipeline(), Store()
    for message in (
        *(Asset(*each) for each in model.assets.items()),
        model.describe(Description("s", "cell", model.arm.joints, **described)),
        *messages,
    ):
        pipeline.feed(message)
    pipeline.finish()
    for update in pipeline.drain():
        store.apply(update)
    return store

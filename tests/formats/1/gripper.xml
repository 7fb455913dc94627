<mujoco model="gripper">
  <!-- A parallel gripper that opens to 64 mm and squeezes with 40 N a finger. Its joint is one finger's travel. -->
  <default>
    <joint type="slide" range="0 0.032" damping="400" armature="2"/>
    <geom type="box" rgba="0.2 0.21 0.23 1"/>
    <default class="pad">
      <geom size="0.011 0.004 0.03" rgba="0.7 0.71 0.73 1" condim="4" friction="1 0.02 0.001" solref="0.01 1"/>
    </default>
  </default>
  <worldbody>
    <body name="palm" gravcomp="1">
      <inertial pos="0 0 0.04" mass="0.7" diaginertia="0.0008 0.0006 0.0005"/>
      <geom type="cylinder" size="0.034" fromto="0 0 0 0 0 0.045" contype="0" conaffinity="0"/>
      <geom name="gripper" pos="0 0 0.0625" size="0.022 0.046 0.0175"/>
      <site name="tool" pos="0 0 0.13"/>
      <body name="left_finger" pos="0 0.004 0.11" gravcomp="1">
        <joint name="gripper_joint" axis="0 1 0"/>
        <inertial pos="0 0 0" mass="0.05" diaginertia="2e-5 2e-5 5e-6"/>
        <geom name="left_finger" class="pad"/>
      </body>
      <body name="right_finger" pos="0 -0.004 0.11" gravcomp="1">
        <joint name="gripper_follower" axis="0 -1 0"/>
        <inertial pos="0 0 0" mass="0.05" diaginertia="2e-5 2e-5 5e-6"/>
        <geom name="right_finger" class="pad"/>
      </body>
    </body>
  </worldbody>
  <contact>
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>
  <equality>
    <joint joint1="gripper_follower" joint2="gripper_joint" solref="0.005 1"/>
  </equality>
  <actuator>
    <position joint="gripper_joint" kp="20000" forcerange="-80 80"/>
  </actuator>
</mujoco>

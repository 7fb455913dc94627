<mujoco model="mobile_manipulator">
  <!-- A made-up robot: a differential drive on two casters, with a six-joint arm and a gripper that opens to 76 mm.
       The base's origin is the middle of the axle, and x is forward. -->
  <compiler angle="radian"/>
  <default>
    <geom type="box" contype="0" conaffinity="0" rgba="0.42 0.44 0.47 1"/>
    <default class="solid"><geom contype="1" conaffinity="1"/></default>
    <default class="tyre"><geom type="ellipsoid" size="0.1 0.02 0.1" group="3" contype="1" conaffinity="1"/></default>
    <default class="rim"><geom type="cylinder" size="0.1 0.02" zaxis="0 1 0" rgba="0.14 0.14 0.16 1"/></default>
    <default class="spoke"><geom size="0.08 0.022 0.01" rgba="0.7 0.71 0.73 1"/></default>
    <default class="caster"><geom type="sphere" size="0.035" mass="0.3" contype="1" conaffinity="1" condim="1" priority="1" rgba="0.14 0.14 0.16 1"/></default>
    <default class="wheel">
      <joint axis="0 1 0" armature="0.1" damping="0.1" frictionloss="0.3"/>
      <position kp="250" kv="14" forcerange="-15 15"/>
    </default>
    <default class="link">
      <joint axis="0 1 0" range="-2.6 2.6" armature="0.5" damping="6" frictionloss="2.5" actuatorgravcomp="true"/>
      <geom type="capsule" contype="1" conaffinity="1" rgba="0.82 0.83 0.85 1"/>
      <position kp="20000" kv="330" forcerange="-80 80"/>
      <default class="wrist">
        <joint armature="0.1" damping="1.5" frictionloss="0.7"/>
        <position kp="5000" kv="60" forcerange="-20 20"/>
      </default>
    </default>
    <default class="cap"><geom type="cylinder" zaxis="0 1 0" contype="0" conaffinity="0" rgba="0.56 0.68 0.78 1"/></default>
    <default class="finger">
      <joint type="slide" range="0 0.038" damping="400" armature="2"/>
      <geom size="0.012 0.004 0.03" contype="1" conaffinity="1" condim="4" friction="1 0.02 0.001" solref="0.01 1" rgba="0.7 0.71 0.73 1"/>
    </default>
  </default>
  <worldbody>
    <body name="base" pos="0 0 0.1">
      <freejoint/>
      <inertial pos="-0.05 0 0.04" mass="36" diaginertia="0.6 1.1 1.5"/>
      <geom name="chassis" class="solid" pos="0 0 0.05" size="0.3 0.2 0.1"/>
      <geom pos="0 0 0.155" size="0.29 0.19 0.005" rgba="0.82 0.83 0.85 1"/>
      <geom pos="0.3 0 0.1" size="0.004 0.14 0.015" rgba="0.56 0.68 0.78 1"/>
      <geom name="column" class="solid" type="cylinder" size="0.06" fromto="0.12 0 0.15 0.12 0 0.36"/>
      <body name="left_wheel" pos="0 0.225 0">
        <joint name="left_wheel" class="wheel"/>
        <inertial pos="0 0 0" mass="1.2" diaginertia="0.003 0.006 0.003"/>
        <geom name="left_tyre" class="tyre"/>
        <geom class="rim"/>
        <geom class="spoke"/>
      </body>
      <body name="right_wheel" pos="0 -0.225 0">
        <joint name="right_wheel" class="wheel"/>
        <inertial pos="0 0 0" mass="1.2" diaginertia="0.003 0.006 0.003"/>
        <geom name="right_tyre" class="tyre"/>
        <geom class="rim"/>
        <geom class="spoke"/>
      </body>
      <body name="front_caster" pos="0.25 0 -0.065"><geom class="caster"/></body>
      <body name="rear_caster" pos="-0.25 0 -0.065"><geom class="caster"/></body>
      <body name="shoulder" pos="0.12 0 0.45" gravcomp="1" childclass="link">
        <joint name="shoulder_pan" axis="0 0 1"/>
        <inertial pos="0 0 -0.02" mass="2" diaginertia="0.005 0.005 0.003"/>
        <geom class="cap" size="0.055" fromto="0 0 -0.09 0 0 0" rgba="0.82 0.83 0.85 1"/>
        <geom class="cap" size="0.055 0.06"/>
        <body name="upper_arm" gravcomp="1">
          <joint name="shoulder_lift" range="-1.5 1.5"/>
          <inertial pos="0 0 0.18" mass="2.5" diaginertia="0.028 0.028 0.002"/>
          <geom size="0.038" fromto="0 0 0.04 0 0 0.35"/>
          <geom class="cap" pos="0 0 0.35" size="0.046 0.05"/>
          <body name="elbow" pos="0 0 0.35" gravcomp="1">
            <joint name="elbow" range="-1.3 1.2"/>
            <inertial pos="0.05 0 0" mass="1" diaginertia="0.001 0.002 0.002"/>
            <geom size="0.036" fromto="0 0 0 0.12 0 0"/>
            <body name="forearm" pos="0.16 0 0" gravcomp="1" childclass="wrist">
              <joint name="forearm_roll" axis="1 0 0"/>
              <inertial pos="0.1 0 0" mass="0.9" diaginertia="0.0005 0.003 0.003"/>
              <geom size="0.03" fromto="0 0 0 0.17 0 0"/>
              <body name="wrist" pos="0.19 0 0" gravcomp="1">
                <joint name="wrist_pitch" range="-1.5 0.9"/>
                <inertial pos="0 0 -0.02" mass="0.6" diaginertia="0.0006 0.0006 0.0004"/>
                <geom class="cap" size="0.038 0.04"/>
                <geom class="cap" size="0.03" fromto="0 0 0 0 0 -0.07" rgba="0.82 0.83 0.85 1"/>
                <body name="palm" pos="0 0 -0.07" quat="0 1 0 0" gravcomp="1">
                  <joint name="wrist_roll" axis="0 0 1"/>
                  <inertial pos="0 0 0.04" mass="0.7" diaginertia="0.0008 0.0006 0.0005"/>
                  <geom class="cap" size="0.034" fromto="0 0 0 0 0 0.045" rgba="0.2 0.21 0.23 1"/>
                  <geom name="gripper" class="solid" pos="0 0 0.0625" size="0.022 0.052 0.0175" rgba="0.2 0.21 0.23 1"/>
                  <site name="tool" pos="0 0 0.13"/>
                  <body name="left_finger" pos="0 0.004 0.11" gravcomp="1" childclass="finger">
                    <joint name="gripper_joint" axis="0 1 0"/>
                    <inertial pos="0 0 0" mass="0.05" diaginertia="2e-5 2e-5 5e-6"/>
                    <geom name="left_finger"/>
                  </body>
                  <body name="right_finger" pos="0 -0.004 0.11" gravcomp="1" childclass="finger">
                    <joint name="gripper_follower" axis="0 -1 0"/>
                    <inertial pos="0 0 0" mass="0.05" diaginertia="2e-5 2e-5 5e-6"/>
                    <geom name="right_finger"/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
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
    <position class="wheel" joint="left_wheel"/>
    <position class="wheel" joint="right_wheel"/>
    <position class="link" joint="shoulder_pan"/>
    <position class="link" joint="shoulder_lift"/>
    <position class="link" joint="elbow"/>
    <position class="wrist" joint="forearm_roll"/>
    <position class="wrist" joint="wrist_pitch"/>
    <position class="wrist" joint="wrist_roll"/>
    <position joint="gripper_joint" kp="20000" forcerange="-80 80"/>
  </actuator>
</mujoco>

<mujoco model="ur10e">
  <!-- Universal Robots UR10e from the maker's Denavit-Hartenberg table and link masses. The world frame is the
       controller's base frame, and link i has DH frame i-1, turned by its joint. Link inertias are those of solid
       cylinders. Friction, rotor inertia and servo gains are round estimates, not the maker's figures. -->
  <compiler angle="degree"/>
  <option gravity="0 0 -9.82"/>
  <default>
    <joint axis="0 0 1" range="-360 360" actuatorgravcomp="true"/>
    <geom type="cylinder" contype="0" conaffinity="0"/>
    <default class="housing"><geom rgba="0.42 0.44 0.47 1"/></default>
    <default class="tube"><geom rgba="0.82 0.83 0.85 1"/></default>
    <default class="cap"><geom rgba="0.56 0.68 0.78 1"/></default>
    <default class="hull"><geom type="capsule" group="3" contype="1" conaffinity="1"/></default>
  </default>
  <worldbody>
    <body name="base">
      <inertial pos="0 0 0.04" mass="4" diaginertia="0.007 0.007 0.01"/>
      <geom class="housing" size="0.0975" fromto="0 0 0 0 0 0.02"/>
      <geom class="tube" size="0.078" fromto="0 0 0.02 0 0 0.09802"/>
      <geom class="hull" size="0.078" fromto="0 0 0.078 0 0 0.1807"/>
      <body name="shoulder" gravcomp="1">
        <joint name="shoulder_pan_joint" armature="2" damping="25" frictionloss="12"/>
        <inertial pos="0.021 -0.027 0.1807" mass="7.369" diaginertia="0.0327 0.0327 0.0224"/>
        <geom class="housing" size="0.078" fromto="0 0 0.0988 0 0 0.2626"/>
        <geom class="cap" size="0.07332" fromto="0 0 0.2626 0 0 0.27976"/>
        <geom class="housing" size="0.07644" fromto="0 0 0.1807 0 -0.088 0.1807"/>
        <body name="upper_arm" pos="0 0 0.1807" euler="90 0 0" gravcomp="1">
          <joint name="shoulder_lift_joint" armature="2" damping="25" frictionloss="12"/>
          <inertial pos="-0.2327 0 0.158" mass="13.051" diaginertia="0.0397 0.428 0.428"/>
          <geom class="housing" size="0.078" fromto="0 0 0.08976 0 0 0.254"/>
          <geom class="cap" size="0.07332" fromto="0 0 0.254 0 0 0.27116"/>
          <geom class="tube" size="0.055" fromto="0 0 0.176 -0.6127 0 0.176"/>
          <geom class="housing" size="0.06" fromto="-0.6127 0 0.104 -0.6127 0 0.236"/>
          <geom class="cap" size="0.0564" fromto="-0.6127 0 0.236 -0.6127 0 0.2492"/>
          <geom class="hull" size="0.06" fromto="-0.1 0 0.176 -0.6127 0 0.176"/>
          <body name="forearm" pos="-0.6127 0 0" gravcomp="1">
            <joint name="elbow_joint" armature="1" damping="15" frictionloss="6" range="-180 180"/>
            <inertial pos="-0.33155 0 0.068" mass="3.989" diaginertia="0.00718 0.112 0.112"/>
            <geom class="housing" size="0.0588" fromto="0 0 -0.003 0 0 0.1028"/>
            <geom class="tube" size="0.043" fromto="0 0 0.039 -0.57155 0 0.039"/>
            <geom class="housing" size="0.047" fromto="-0.57155 0 -0.0127 -0.57155 0 0.10365"/>
            <geom class="cap" size="0.04418" fromto="-0.57155 0 -0.0127 -0.57155 0 -0.02304"/>
            <geom class="hull" size="0.0517" fromto="0 0 0.039 -0.57155 0 0.039"/>
            <body name="wrist_1" pos="-0.57155 0 0" gravcomp="1">
              <joint name="wrist_1_joint" armature="0.3" damping="4" frictionloss="2.5"/>
              <inertial pos="0 -0.018 0.18115" mass="2.1" diaginertia="0.00339 0.00339 0.00232"/>
              <geom class="housing" size="0.04606" fromto="0 0 0.10459 0 0 0.17415"/>
              <geom class="housing" size="0.047" fromto="0 -0.0611 0.17415 0 0.0517 0.17415"/>
              <geom class="cap" size="0.04418" fromto="0 0.0517 0.17415 0 0.06204 0.17415"/>
              <geom class="hull" size="0.04935" fromto="0 0.0188 0.17415 0 -0.0282 0.17415"/>
              <body name="wrist_2" pos="0 0 0.17415" euler="90 0 0" gravcomp="1">
                <joint name="wrist_2_joint" armature="0.3" damping="4" frictionloss="2.5"/>
                <inertial pos="0 0.018 0.11285" mass="1.98" diaginertia="0.00319 0.00319 0.00219"/>
                <geom class="housing" size="0.04606" fromto="0 0 0.06204 0 0 0.11985"/>
                <geom class="housing" size="0.047" fromto="0 -0.0517 0.11985 0 0.07155 0.11985"/>
                <geom class="cap" size="0.04418" fromto="0 -0.0517 0.11985 0 -0.06204 0.11985"/>
                <geom class="hull" size="0.04935" fromto="0 -0.0188 0.11985 0 0.0376 0.11985"/>
                <body name="wrist_3" pos="0 0 0.11985" euler="-90 0 0" gravcomp="1">
                  <joint name="wrist_3_joint" armature="0.3" damping="4" frictionloss="2.5"/>
                  <inertial pos="0 0 0.09055" mass="0.615" diaginertia="0.000422 0.000422 0.000679"/>
                  <geom class="tube" size="0.04465" fromto="0 0 0.07255 0 0 0.11055"/>
                  <geom class="housing" size="0.0315" fromto="0 0 0.11055 0 0 0.11655"/>
                  <site name="flange" pos="0 0 0.11655"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <contact>
    <exclude body1="base" body2="upper_arm"/>
    <exclude body1="forearm" body2="wrist_2"/>
    <exclude body1="wrist_1" body2="wrist_3"/>
  </contact>
  <actuator>
    <position joint="shoulder_pan_joint" kp="160000" kv="3000" forcerange="-330 330"/>
    <position joint="shoulder_lift_joint" kp="160000" kv="3000" forcerange="-330 330"/>
    <position joint="elbow_joint" kp="80000" kv="1500" forcerange="-150 150"/>
    <position joint="wrist_1_joint" kp="20000" kv="200" forcerange="-54 54"/>
    <position joint="wrist_2_joint" kp="20000" kv="200" forcerange="-54 54"/>
    <position joint="wrist_3_joint" kp="20000" kv="200" forcerange="-54 54"/>
  </actuator>
</mujoco>

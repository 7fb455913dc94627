<mujoco model="ur5e">
  <!-- Universal Robots UR5e from the maker's Denavit-Hartenberg table and link masses. The world frame is the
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
      <geom class="housing" size="0.075" fromto="0 0 0 0 0 0.02"/>
      <geom class="tube" size="0.06" fromto="0 0 0.02 0 0 0.0989"/>
      <geom class="hull" size="0.06" fromto="0 0 0.06 0 0 0.1625"/>
      <body name="shoulder" gravcomp="1">
        <joint name="shoulder_pan_joint" armature="1" damping="15" frictionloss="6"/>
        <inertial pos="0 -0.00193 0.13689" mass="3.761" diaginertia="0.00988 0.00988 0.00677"/>
        <geom class="housing" size="0.06" fromto="0 0 0.0995 0 0 0.2255"/>
        <geom class="cap" size="0.0564" fromto="0 0 0.2255 0 0 0.2387"/>
        <geom class="housing" size="0.0588" fromto="0 0 0.1625 0 -0.069 0.1625"/>
        <body name="upper_arm" pos="0 0 0.1625" euler="90 0 0" gravcomp="1">
          <joint name="shoulder_lift_joint" armature="1" damping="15" frictionloss="6"/>
          <inertial pos="-0.2125 0 0.11336" mass="8.058" diaginertia="0.0145 0.129 0.129"/>
          <geom class="housing" size="0.06" fromto="0 0 0.07038 0 0 0.198"/>
          <geom class="cap" size="0.0564" fromto="0 0 0.198 0 0 0.2112"/>
          <geom class="tube" size="0.043" fromto="0 0 0.138 -0.425 0 0.138"/>
          <geom class="housing" size="0.058" fromto="-0.425 0 0.0684 -0.425 0 0.196"/>
          <geom class="cap" size="0.05452" fromto="-0.425 0 0.196 -0.425 0 0.20876"/>
          <geom class="hull" size="0.058" fromto="-0.1 0 0.138 -0.425 0 0.138"/>
          <body name="forearm" pos="-0.425 0 0" gravcomp="1">
            <joint name="elbow_joint" armature="1" damping="15" frictionloss="6" range="-180 180"/>
            <inertial pos="-0.2422 0 0.0265" mass="2.846" diaginertia="0.00479 0.0389 0.0389"/>
            <geom class="housing" size="0.05684" fromto="0 0 -0.0336 0 0 0.06724"/>
            <geom class="tube" size="0.036" fromto="0 0 0.007 -0.3922 0 0.007"/>
            <geom class="housing" size="0.04" fromto="-0.3922 0 -0.037 -0.3922 0 0.0733"/>
            <geom class="cap" size="0.0376" fromto="-0.3922 0 -0.037 -0.3922 0 -0.0458"/>
            <geom class="hull" size="0.044" fromto="0 0 0.007 -0.3922 0 0.007"/>
            <body name="wrist_1" pos="-0.3922 0 0" gravcomp="1">
              <joint name="wrist_1_joint" armature="0.15" damping="3" frictionloss="1.5"/>
              <inertial pos="0 -0.01634 0.1315" mass="1.37" diaginertia="0.0016 0.0016 0.0011"/>
              <geom class="housing" size="0.0392" fromto="0 0 0.0741 0 0 0.1333"/>
              <geom class="housing" size="0.04" fromto="0 -0.0497 0.1333 0 0.044 0.1333"/>
              <geom class="cap" size="0.0376" fromto="0 0.044 0.1333 0 0.0528 0.1333"/>
              <geom class="hull" size="0.042" fromto="0 0.016 0.1333 0 -0.024 0.1333"/>
              <body name="wrist_2" pos="0 0 0.1333" euler="90 0 0" gravcomp="1">
                <joint name="wrist_2_joint" armature="0.15" damping="3" frictionloss="1.5"/>
                <inertial pos="0 0.01634 0.0979" mass="1.3" diaginertia="0.00152 0.00152 0.00104"/>
                <geom class="housing" size="0.0392" fromto="0 0 0.0505 0 0 0.0997"/>
                <geom class="housing" size="0.04" fromto="0 -0.044 0.0997 0 0.0546 0.0997"/>
                <geom class="cap" size="0.0376" fromto="0 -0.044 0.0997 0 -0.0528 0.0997"/>
                <geom class="hull" size="0.042" fromto="0 -0.016 0.0997 0 0.032 0.0997"/>
                <body name="wrist_3" pos="0 0 0.0997" euler="-90 0 0" gravcomp="1">
                  <joint name="wrist_3_joint" armature="0.15" damping="3" frictionloss="1.5"/>
                  <inertial pos="0 0 0.098441" mass="0.365" diaginertia="0.000195 0.000195 0.000292"/>
                  <geom class="tube" size="0.038" fromto="0 0 0.0556 0 0 0.0936"/>
                  <geom class="housing" size="0.0315" fromto="0 0 0.0936 0 0 0.0996"/>
                  <site name="flange" pos="0 0 0.0996"/>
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
    <position joint="shoulder_pan_joint" kp="60000" kv="1000" forcerange="-150 150"/>
    <position joint="shoulder_lift_joint" kp="60000" kv="1000" forcerange="-150 150"/>
    <position joint="elbow_joint" kp="60000" kv="1000" forcerange="-150 150"/>
    <position joint="wrist_1_joint" kp="12000" kv="120" forcerange="-28 28"/>
    <position joint="wrist_2_joint" kp="12000" kv="120" forcerange="-28 28"/>
    <position joint="wrist_3_joint" kp="12000" kv="120" forcerange="-28 28"/>
  </actuator>
</mujoco>

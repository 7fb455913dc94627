<mujoco model="so101">
  <!-- The SO-101 arm. Joint frames, limits and masses are The Robot Studio's figures; the shapes are ours.
       The servo figures were fitted to a real arm: see docs/fidelity.md. -->
  <compiler angle="radian"/>
  <default>
    <joint axis="0 0 1" armature="0.002" damping="0.48" frictionloss="0.29" solimpfriction="0.999 0.999 0.001" solreffriction="0.004 1"/>
    <position kp="12.3" forcerange="-2.94 2.94"/>
    <geom type="box" rgba="0.86 0.86 0.84 1" contype="0" conaffinity="0"/>
    <default class="servo"><geom rgba="0.17 0.17 0.19 1"/></default>
  </default>
  <worldbody>
    <body name="base">
      <inertial pos="0.01372 -0.00005 0.03348" mass="0.147" diaginertia="1.147e-4 1.361e-4 1.304e-4"/>
      <geom pos="0.02 0 0.008" size="0.043 0.055 0.008"/>
      <geom pos="-0.002 0 0.043" size="0.02 0.026 0.028"/>
      <geom class="servo" pos="0.0263 0 0.0437" size="0.0227 0.0124 0.018"/>
      <body name="shoulder" pos="0.0388353 0 0.0624" quat="0 0 1 0">
        <joint name="shoulder_pan" range="-1.919862 1.919862"/>
        <inertial pos="-0.03076 -0.00002 -0.02527" mass="0.1" diaginertia="8.38e-5 8.1e-5 2.4e-5"/>
        <geom pos="-0.016 0 -0.006" size="0.031 0.02 0.005"/>
        <geom pos="-0.031 0 0.006" size="0.015 0.023 0.036"/>
        <geom class="servo" pos="-0.0304 0 -0.0417" size="0.0124 0.018 0.0227"/>
        <body name="upper_arm" pos="-0.0303992 -0.0182778 -0.0542" quat="1 -1 -1 -1">
          <joint name="shoulder_lift" range="-1.745329 1.745329"/>
          <inertial pos="-0.08985 -0.00838 0.01841" mass="0.103" diaginertia="4.08e-5 1.473e-4 1.425e-4"/>
          <geom pos="-0.056 0 -0.006" size="0.068 0.012 0.005"/>
          <geom pos="-0.056 0 0.043" size="0.068 0.012 0.005"/>
          <geom pos="-0.068 0 0.0185" size="0.03 0.0115 0.02"/>
          <geom class="servo" pos="-0.1126 -0.0155 0.0187" size="0.0124 0.0227 0.018"/>
          <body name="lower_arm" pos="-0.11257 -0.028 0" quat="1 0 0 1">
            <joint name="elbow_flex" range="-1.69 1.69"/>
            <inertial pos="-0.09807 0.00324 0.01828" mass="0.104" diaginertia="2.87e-5 1.598e-4 1.453e-4"/>
            <geom pos="-0.05 0 -0.0065" size="0.062 0.012 0.005"/>
            <geom pos="-0.05 0 0.0435" size="0.062 0.012 0.005"/>
            <geom pos="-0.072 0 0.0185" size="0.03 0.0115 0.0205"/>
            <geom class="servo" pos="-0.1224 0.0052 0.0187" size="0.0227 0.0124 0.018"/>
            <body name="wrist" pos="-0.1349 0.0052 0" quat="1 0 0 -1">
              <joint name="wrist_flex" range="-1.658063 1.658063"/>
              <inertial pos="-0.0001 -0.03861 0.02812" mass="0.079" diaginertia="3.68e-5 2.54e-5 2.1e-5"/>
              <geom pos="0 -0.008 -0.006" size="0.012 0.02 0.005"/>
              <geom pos="0 -0.008 0.043" size="0.012 0.02 0.005"/>
              <geom pos="0 -0.027 0.022" size="0.016 0.006 0.034"/>
              <geom class="servo" pos="0 -0.0424 0.0306" size="0.0124 0.018 0.0227"/>
              <body name="hand" pos="0 -0.0611 0.0181" quat="0.0172091 -0.0172091 0.706897 0.706897">
                <joint name="wrist_roll" range="-2.743847 2.841206"/>
                <inertial pos="0.00021 0.00025 -0.02519" mass="0.087" diaginertia="2.75e-5 4.34e-5 3.45e-5"/>
                <geom pos="-0.003 0 -0.005" size="0.03 0.022 0.005"/>
                <geom pos="-0.024 0 -0.03" size="0.01 0.02 0.022"/>
                <geom pos="-0.0175 0 -0.077" euler="0 -0.18 0" size="0.005 0.009 0.028"/>
                <geom class="servo" pos="0.0077 0 -0.0234" size="0.0227 0.018 0.0124"/>
                <site name="gripperframe" pos="-0.0079 -0.000218121 -0.0981274" quat="1 0 1 0"/>
                <body name="jaw" pos="0.0202 0.0188 -0.0234" quat="1 1 0 0">
                  <joint name="gripper" range="-0.174533 1.745329"/>
                  <inertial pos="-0.00157 -0.03002 0.01928" mass="0.012" diaginertia="6.61e-6 1.89e-6 5.29e-6"/>
                  <geom pos="0 -0.009 0.019" size="0.009 0.018 0.023"/>
                  <geom pos="-0.004 -0.053 0.019" euler="0 0 -0.14" size="0.005 0.029 0.009"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="shoulder_pan"/>
    <position joint="shoulder_lift"/>
    <position joint="elbow_flex"/>
    <position joint="wrist_flex"/>
    <position joint="wrist_roll"/>
    <position joint="gripper"/>
  </actuator>
</mujoco>

<!-- A three-joint arm and a target to reach for. docs/your-task.md has its cell file and its manifest. -->
<mujoco model="reach">
  <compiler angle="radian"/>
  <default>
    <joint damping="1" armature="0.05" frictionloss="0.1"/>
    <position kp="200" kv="15"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 0.1"/>
    <body name="turret" pos="0 0 0.1">
      <joint name="pan" axis="0 0 1" range="-2 2"/>
      <geom type="cylinder" size="0.05 0.08" mass="1"/>
      <body name="upper" pos="0 0 0.15">
        <joint name="lift" axis="0 1 0" range="-1.6 1"/>
        <geom type="capsule" fromto="0 0 0 0.35 0 0" size="0.025" mass="0.6"/>
        <body name="fore" pos="0.35 0 0">
          <joint name="elbow" axis="0 1 0" range="0.1 2.5"/>
          <geom type="capsule" fromto="0 0 0 0.33 0 0" size="0.02" mass="0.4"/>
          <site name="tip" pos="0.35 0 0"/>
        </body>
      </body>
    </body>
    <body name="target" mocap="true" pos="0.4 0 0.3">
      <geom type="sphere" size="0.02" contype="0" conaffinity="0" rgba="1 0 0 1"/>
    </body>
  </worldbody>
  <actuator>
    <position joint="pan"/>
    <position joint="lift"/>
    <position joint="elbow"/>
  </actuator>
  <keyframe>
    <key name="home" qpos="0 -0.95 1.7" ctrl="0 -0.95 1.7"/>
  </keyframe>
</mujoco>

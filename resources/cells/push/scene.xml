<mujoco model="push">
  <!-- The robot stands at the origin, on the table top. -->
  <option cone="elliptic"/>
  <default>
    <geom type="box" friction="0.4"/>
  </default>
  <worldbody>
    <geom name="table" pos="0.16 0 -0.01" size="0.25 0.28 0.01" rgba="0.33 0.34 0.36 1"/>
    <body name="mark" pos="0.23 0.08 0">
      <geom type="cylinder" size="0.035 0.0005" rgba="0.5 0.58 0.68 1" contype="0" conaffinity="0"/>
    </body>
    <body name="block" pos="0.23 -0.04 0.015">
      <freejoint/>
      <geom name="block" size="0.02 0.02 0.015" mass="0.04" rgba="0.8 0.72 0.55 1" solref="0.01 1"/>
    </body>
  </worldbody>
</mujoco>

<mujoco model="push">
  <!-- The robot stands at the origin, on the table top. -->
  <option cone="elliptic"/>
  <default>
    <geom type="box" friction="0.4"/>
  </default>
  <visual>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.15 0.15 0.15"/>
  </visual>
  <asset>
    <texture name="mat" type="2d" builtin="checker" mark="random" random="0.03" rgb1="1 1 1" rgb2="0.88 0.88 0.88" markrgb="0.6 0.6 0.6" width="64" height="64"/>
    <material name="table" texture="mat" texrepeat="16 16" texuniform="true" rgba="0.55 0.51 0.46 1"/>
  </asset>
  <worldbody>
    <light type="directional" dir="-0.3 0.4 -1" diffuse="0.6 0.6 0.6"/>
    <geom name="table" pos="0.16 0 -0.01" size="0.25 0.28 0.01" material="table"/>
    <body name="mark" pos="0.23 0.08 0">
      <geom type="cylinder" size="0.035 0.0005" rgba="0.15 0.6 0.25 1" contype="0" conaffinity="0"/>
    </body>
    <body name="block" pos="0.23 -0.04 0.015">
      <freejoint/>
      <geom name="block" size="0.02 0.02 0.015" mass="0.04" rgba="0.85 0.15 0.12 1" solref="0.01 1"/>
    </body>
  </worldbody>
</mujoco>

<mujoco model="pick">
  <!-- The robot stands at the origin, on the table top. -->
  <option gravity="0 0 -9.82" cone="elliptic" impratio="10"/>
  <default>
    <geom type="box"/>
    <default class="trim"><geom rgba="0.24 0.25 0.27 1" contype="0" conaffinity="0"/></default>
    <default class="bin"><geom rgba="0.36 0.42 0.5 1"/></default>
  </default>
  <visual>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.25 0.25 0.25"/>
  </visual>
  <asset>
    <texture name="mat" type="2d" builtin="checker" mark="random" random="0.03" rgb1="1 1 1" rgb2="0.85 0.85 0.85" markrgb="0.6 0.6 0.6" width="64" height="64"/>
    <texture name="tiles" type="2d" builtin="checker" mark="edge" rgb1="1 1 1" rgb2="0.9 0.9 0.9" markrgb="0.6 0.6 0.6" width="64" height="64"/>
    <material name="table" texture="mat" texrepeat="8 8" texuniform="true" rgba="0.33 0.34 0.36 1"/>
    <material name="floor" texture="tiles" texrepeat="2 2" texuniform="true" rgba="0.45 0.44 0.42 1"/>
  </asset>
  <worldbody>
    <light type="directional" dir="-0.3 0.4 -1" diffuse="0.7 0.7 0.7"/>
    <geom name="floor" type="plane" pos="0 0 -0.75" size="3 3 0.1" material="floor"/>
    <geom name="table" pos="0.28 0 -0.02" size="0.5 0.5 0.02" material="table"/>
    <geom class="trim" pos="-0.17 -0.45 -0.395" size="0.025 0.025 0.355"/>
    <geom class="trim" pos="-0.17 0.45 -0.395" size="0.025 0.025 0.355"/>
    <geom class="trim" pos="0.73 -0.45 -0.395" size="0.025 0.025 0.355"/>
    <geom class="trim" pos="0.73 0.45 -0.395" size="0.025 0.025 0.355"/>
    <geom class="trim" pos="0.12 -0.44 0.24" size="0.012 0.012 0.24"/>
    <geom class="trim" pos="0.13 -0.43 0.49" euler="0 0 50" size="0.035 0.022 0.02"/>
    <body name="bin" pos="0.45 0.28 0">
      <geom class="bin" pos="0 0 0.002" size="0.09 0.09 0.002"/>
      <geom class="bin" pos="0.095 0 0.03" size="0.005 0.1 0.03"/>
      <geom class="bin" pos="-0.095 0 0.03" size="0.005 0.1 0.03"/>
      <geom class="bin" pos="0 0.095 0.03" size="0.09 0.005 0.03"/>
      <geom class="bin" pos="0 -0.095 0.03" size="0.09 0.005 0.03"/>
    </body>
    <body name="part" pos="0.45 -0.1 0.02">
      <freejoint/>
      <geom name="part" size="0.02 0.02 0.02" mass="0.06" rgba="0.8 0.72 0.55 1" condim="4" solref="0.01 1"/>
    </body>
  </worldbody>
</mujoco>

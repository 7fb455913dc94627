<mujoco model="station">
  <!-- The robot starts near the origin. Docked, the middle of its axle is over the site "dock", and it faces along x. -->
  <option gravity="0 0 -9.82" cone="elliptic" impratio="10"/>
  <default>
    <geom type="box"/>
    <default class="paint"><geom rgba="0.36 0.42 0.5 1" contype="0" conaffinity="0"/></default>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="5 5 0.1"/>
    <site name="dock" pos="2 0 0.1"/>
    <geom class="paint" pos="2 0.3 0.001" size="0.34 0.015 0.001"/>
    <geom class="paint" pos="2 -0.3 0.001" size="0.34 0.015 0.001"/>
    <body name="station" pos="2.65 0 0">
      <geom name="station" pos="0 0 0.225" size="0.25 0.4 0.225" rgba="0.33 0.34 0.36 1"/>
    </body>
    <body name="part" pos="2.53 0 0.47">
      <freejoint/>
      <geom name="part" size="0.02 0.02 0.02" mass="0.06" rgba="0.8 0.72 0.55 1" condim="4" solref="0.01 1"/>
    </body>
  </worldbody>
</mujoco>

<mujoco model="paddle">
  <!-- A shallow V, clamped to the fixed jaw. The x axis points along the fingers, and the tool point is below its notch. -->
  <worldbody>
    <body name="paddle">
      <geom type="box" pos="-0.007 0.018 -0.008" euler="-25 0 0" size="0.015 0.021 0.002" mass="0.004" rgba="0.36 0.42 0.5 1"/>
      <geom type="box" pos="-0.007 -0.018 -0.008" euler="25 0 0" size="0.015 0.021 0.002" mass="0.004" rgba="0.36 0.42 0.5 1"/>
      <site name="tool" pos="0.008 0 0"/>
    </body>
  </worldbody>
</mujoco>

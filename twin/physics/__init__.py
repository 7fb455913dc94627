"""Models, kinematics, dynamics and geometry. The only package that imports MuJoCo."""

import logging

import mujoco

# Left alone, MuJoCo prints its warnings and writes MUJOCO_LOG.TXT into the user's folder.
mujoco.set_mju_user_warning(logging.getLogger(__name__).info)

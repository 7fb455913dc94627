"""Figures of Universal Robots arms that their models do not hold."""

JOINTS = tuple(f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"))
NM_PER_AMP = {
    "ur5e": (11.49, 10.65, 11.37, 7.27, 7.72, 7.91),
    "ur10e": (11.98, 11.98, 9.84, 10.76, 10.76, 11.33),
}
AXIS_DISTANCES = {"ur5e": (0.425, 0.3922, 0.0997), "ur10e": (0.6127, 0.57155, 0.11985)}
"""The Denavit-Hartenberg lengths a2, a3 and d5, in metres."""

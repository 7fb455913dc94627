"""Frozen descriptions of robot, task and cell."""

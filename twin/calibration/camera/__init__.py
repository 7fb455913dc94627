"""Locates a camera on the robot or beside it, and finds the joints' zeros."""

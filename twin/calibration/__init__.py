"""Fitting the twin to a robot's logs."""

"""Learns what the fitted physics misses: further friction, and the surface under an arm."""

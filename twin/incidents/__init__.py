"""Failures as evidence: noticing them, keeping them, and reporting on a shift."""

"""Trying policies in the twin: scenarios, reproducing failures, and the gate before a release."""

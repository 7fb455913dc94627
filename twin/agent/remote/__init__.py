"""Policies that a server runs."""

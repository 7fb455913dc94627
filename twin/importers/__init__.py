"""Logs that others wrote, and the table format."""

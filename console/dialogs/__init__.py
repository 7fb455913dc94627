"""Dialogs. None is modal, so the Stop key always works."""

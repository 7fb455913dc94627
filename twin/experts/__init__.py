"""Scripted teachers for our own cells. Nothing but training imports them."""

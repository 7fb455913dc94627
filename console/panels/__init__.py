"""The parts of the window. Each reads the desk when it is refreshed, and keeps no data of its own."""

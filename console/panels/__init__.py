"""The parts of the window. Each reads the session when it is refreshed, and keeps no data of its own."""

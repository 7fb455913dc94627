"""The monitor process: its outer loops, a cell's logbook, its link to consoles, and its metrics."""

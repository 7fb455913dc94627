"""The monitor process: its outer loops, its pipe to a console, and its metrics."""

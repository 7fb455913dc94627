"""Joint logs in memory, and recordings in MCAP."""

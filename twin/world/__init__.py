"""The task, simulated under given conditions. The plant, training and the twin's own runs all use it."""

"""The simulated robot, with flaws that the twin is never told. Only the agent's entry points import this."""

"""How long a run of reinforcement learning may take. It imports nothing, since a command's help shows these."""

MOST_MINUTES = 24 * 60
USUAL_MINUTES = 15

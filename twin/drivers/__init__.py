"""Real robots. Each driver imports its own library, and only when it is used."""

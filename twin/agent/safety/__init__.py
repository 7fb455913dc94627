"""The limits on motion: the filter that plans within them, and the separate check of each command."""

"""Each camera held against its own healthy pictures. The twin says only where things are."""

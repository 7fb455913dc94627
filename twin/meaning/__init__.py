"""What the numbers in a log or a stream mean: their names, order and units, checked against the physics."""

"""How well the twin and the robot agree. Arrays in, numbers out."""

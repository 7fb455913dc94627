"""What runs on the robot's computer: modes, limits, the policy and the control loop. No Qt and no torch."""

"""When a disagreement becomes an alarm, and what the operator is told."""

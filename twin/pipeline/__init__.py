"""From samples to results, the same for a live robot and for a log."""

"""Whether the visual randomisation covers real pictures, and what to widen if it does not."""

"""Everything that twindeck does without Qt."""

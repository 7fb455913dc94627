"""Names the cause of a disagreement between robot and twin."""

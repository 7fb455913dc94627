"""A staged release: in shadow, at reduced speed, on probation, and across the line."""

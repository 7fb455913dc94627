"""What a view shows: the updates that the pipeline gives, and the store that holds them by time."""

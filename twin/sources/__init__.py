"""Opening a log or a stream, and cutting clips from a log."""

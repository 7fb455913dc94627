"""Writing a live recording, and keeping the recordings within their disk budget."""

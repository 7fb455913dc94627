"""One module for each command or family of commands. Each imports what it needs only when it runs."""

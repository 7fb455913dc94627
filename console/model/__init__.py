"""The window's state, without Qt. The widgets draw it."""

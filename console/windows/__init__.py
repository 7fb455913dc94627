"""The top-level windows, with their docks and menus."""

"""What the window does for a menu entry or a button that takes several steps."""

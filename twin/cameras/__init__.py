"""The robot's cameras: where their pictures come from, and their own socket."""

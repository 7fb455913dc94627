"""The 3D view. The only package that imports vispy."""

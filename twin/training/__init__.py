"""Training policies, and bundling them. The only package that imports torch."""

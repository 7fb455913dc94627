"""Training the demo's policies. The only package that imports torch."""

"""C source to high IR."""

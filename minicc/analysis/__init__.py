"""Facts about a function that passes read. Nothing here changes the IR."""

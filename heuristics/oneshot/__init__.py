"""Training of the models that choose a whole setting at once. See docs/flags.md."""

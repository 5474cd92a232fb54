"""Models that choose a setting for a whole program at once. See docs/flags.md."""

"""Building and measuring with GCC for the Cortex-M4. See docs/flags.md."""

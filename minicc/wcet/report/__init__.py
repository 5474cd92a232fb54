"""Presenting a bound, and a run, to the reader. See docs/report.md."""

"""Passes on TriCore instructions with virtual registers."""

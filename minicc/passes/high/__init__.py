"""Passes on target-independent SSA."""

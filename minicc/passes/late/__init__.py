"""Passes that run after register allocation."""

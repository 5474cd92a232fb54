"""The TriCore 1.3 back end and simulator."""

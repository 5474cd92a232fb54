"""Passes decide what is legal; the advisors here decide what pays."""

"""Checks on a test inside groups: how much leaked, and what survives the repair."""

"""Differential abundance, feature by feature."""

"""Comparing cases with controls, feature by feature."""

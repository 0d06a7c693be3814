"""Datasets in memory, and the selectors that choose their samples."""

"""Measure an analysis's false discovery rate and power, on a lab's own samples."""

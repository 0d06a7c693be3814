"""Clustering samples into ecotypes."""

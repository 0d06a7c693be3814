"""Weighing results against each other: shortlists, replication, and what the design hides."""

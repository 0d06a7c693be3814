"""Checks on other analyses: leakage, error rates, replication and hidden design."""

"""Whole communities against an outcome."""

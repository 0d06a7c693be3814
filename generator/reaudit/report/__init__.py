"""Markdown and terminal reports, from stored results. Nothing here computes."""

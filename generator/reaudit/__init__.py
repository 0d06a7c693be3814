"""Findings as plain text, audited for circular analysis and published as a wiki."""

"""Genome-level reanalyses: distances, gene categories, modules and traits."""

"""Parse finding files and `datasets.yml`, with line numbers, and evaluate expressions."""

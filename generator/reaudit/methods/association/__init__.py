"""Single columns against an outcome, or against each other."""

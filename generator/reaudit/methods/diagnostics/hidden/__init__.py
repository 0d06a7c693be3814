"""What the data show of a design that the analysis was not told. No check reads a column's name."""

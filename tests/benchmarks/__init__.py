"""Speed and calibration. Each module's `measure()` returns a table for the manual."""

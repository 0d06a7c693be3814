"""What changes when subjects or studies are resampled or left out."""

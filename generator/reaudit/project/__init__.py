"""Acts on a whole project: starting it, a first audit, retractions and its history in git."""

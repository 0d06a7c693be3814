"""Statistics that know nothing of a study: tests, adjustment, transforms and distances."""

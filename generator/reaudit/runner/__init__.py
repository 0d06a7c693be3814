"""Dependency order, keys, the cache, parallel jobs, and writing `build/`."""

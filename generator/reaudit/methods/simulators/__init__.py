"""Seeded data with known truth. Module MODEL holds the function `simulate_MODEL`."""

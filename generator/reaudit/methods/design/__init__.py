"""The study design, from which every method takes its samples, units and permutations."""

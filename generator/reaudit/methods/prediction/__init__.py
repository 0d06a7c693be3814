"""Prediction and prior knowledge: classifiers, batches, markers, pathways and priors."""

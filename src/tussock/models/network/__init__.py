"""A trained network as a predictor, and the runtimes that make it fast."""

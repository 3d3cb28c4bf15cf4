"""Fitted models, their fast runtimes, and the model file."""

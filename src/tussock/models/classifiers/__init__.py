"""Classifiers of feature vectors, stored as plain arrays and run without scikit-learn."""

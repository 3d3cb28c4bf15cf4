"""The three classifiers, each scored over its whole grid of settings in one pass."""

"""A fitted fusion network, alone or before a segmenter."""

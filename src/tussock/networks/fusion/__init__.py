"""Self-supervised networks that turn a stack of layers into a fused image."""

"""PyTorch modules and losses. They know nothing of geography or survey files."""

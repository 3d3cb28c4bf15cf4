"""The one training loop and its augmentation, fed by a source of patches."""

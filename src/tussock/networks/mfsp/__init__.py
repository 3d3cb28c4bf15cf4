"""MFSP-Net: joint fusion and semantic parsing of two or more sensors."""

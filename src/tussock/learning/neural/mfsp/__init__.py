"""The `mfsp` method."""

"""Bands, indices and texture, as functions of arrays."""

"""Raster files, read by window."""

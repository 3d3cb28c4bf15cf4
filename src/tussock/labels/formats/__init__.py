"""Readers of the kinds of file that labels come in."""

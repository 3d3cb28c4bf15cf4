"""Dated satellite images, turned into monthly and seasonal layers."""

"""Measuring the offset between two sensors, and correcting it where that is safe."""

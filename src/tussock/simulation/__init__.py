"""Simulated surveys, made by seeded code, for the demo, tests and benchmarks."""

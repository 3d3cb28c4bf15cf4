"""The one engine that runs a function over a grid and stores its outputs."""

"""Terrain, surface and canopy height, from point clouds and from surface models."""

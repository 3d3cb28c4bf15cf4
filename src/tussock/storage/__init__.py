"""Writing results and caches so that nothing half-made or stale is ever used."""

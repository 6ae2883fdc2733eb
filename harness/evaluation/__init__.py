"""Metrics, protocols and statistics, as pure functions over arrays."""

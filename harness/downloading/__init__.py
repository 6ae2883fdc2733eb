"""Fetching and unpacking a benchmark's sources. Only `get` uses it."""

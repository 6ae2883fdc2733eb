"""Running sweeps and grids. A sweep's folder is the only source of truth; docs/architecture.md has its format."""

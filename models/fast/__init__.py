"""Kernels that only make the models faster. Each is tested against the plain formula that it replaces."""

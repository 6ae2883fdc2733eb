"""Kernels that only make ViGA faster. Each is tested against the plain formula that it replaces."""

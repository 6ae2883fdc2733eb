"""Kernels that only make VLG-Net faster. Each is tested against the plain formula that it replaces."""

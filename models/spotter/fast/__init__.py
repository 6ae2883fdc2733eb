"""Kernels that make Spotter faster, and change nothing that it computes."""

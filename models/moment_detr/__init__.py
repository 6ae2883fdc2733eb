"""Moment-DETR (Lei et al., 2021)."""

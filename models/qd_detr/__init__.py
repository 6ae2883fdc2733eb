"""QD-DETR (Moon et al., 2023)."""

"""SnAG (Mu et al., 2024)."""

"""VSLNet (Zhang et al., 2020)."""

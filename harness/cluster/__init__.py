"""Running jobs on Ray, here or on a cluster."""

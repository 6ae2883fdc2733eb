"""Code that only makes SnAG faster."""

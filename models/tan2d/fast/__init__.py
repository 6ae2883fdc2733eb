"""Code that only makes 2D-TAN faster."""

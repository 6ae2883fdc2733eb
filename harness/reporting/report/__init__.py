"""A sweep as one HTML file that works offline."""

"""What the commands do. The functions marked `public` are the Python API."""

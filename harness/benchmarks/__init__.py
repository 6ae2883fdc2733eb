"""A file for each benchmark, which holds all that sets it apart. The catalog lists them."""

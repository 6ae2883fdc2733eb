"""A file for each data set, which holds all that sets it apart. The catalog lists them."""

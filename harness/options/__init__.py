"""The options that a command and its Python function share. Each is declared here once, for both of them."""

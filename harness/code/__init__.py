"""Models by name, and the source of those that users write: finding it, keeping it and running it."""

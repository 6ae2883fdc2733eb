"""`extract`: from videos or timed text to a feature store."""

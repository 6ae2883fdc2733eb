"""What to try next, what to stop and what has won: decisions over trials, which read no files."""

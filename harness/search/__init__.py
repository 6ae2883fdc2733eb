"""Decides what to try next, what to stop and what has won. It works from trials alone, and reads no files."""

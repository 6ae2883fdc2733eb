"""Spotter, our own model: find where the video resembles the sentence, and read moments off those curves.

C is the hidden size and N the number of snippets.
"""

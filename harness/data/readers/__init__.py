"""One reader for each format of file. A reader knows a format, and nothing of which data set uses it."""

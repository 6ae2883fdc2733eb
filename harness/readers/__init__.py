"""One reader for each format of file that is not a single benchmark's."""

"""What a reader of JSON Lines outside this package needs."""

from .readers.records import json_lines, span

__all__ = ["json_lines", "span"]

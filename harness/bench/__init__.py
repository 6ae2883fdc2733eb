"""Timing the very code that a sweep runs. It imports without Ray, MLflow or spaCy."""

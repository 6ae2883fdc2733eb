"""Specs: reading, extending, overriding and validating them."""

"""Users' own code, named as `module:Name`: finding its source, and running a given copy of it."""

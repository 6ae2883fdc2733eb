"""Tune and compare video grounding models."""

import os

# A checkout keeps harness/ and models/ beside this file. With a __path__ they import as
# momentbench.harness and momentbench.models, as they do once installed, so that a user's own
# `models` package never collides with ours.
__path__ = [os.path.dirname(os.path.abspath(__file__))]

"""A launch: its checks, its plan, the jobs that it hands out, and its standings. Nothing here imports Ray."""

STALL_SECONDS = 1800.0  # Long enough to compile a model, load a warm start, or evaluate a large split on a CPU.

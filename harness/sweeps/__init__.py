"""A launch: its checks, its plan, the jobs that it hands out, and its standings. Nothing here imports Ray."""

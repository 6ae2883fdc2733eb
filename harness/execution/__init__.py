"""Running a plan: the checks, the driver, the coordinator, Ray and the worker."""

STALL_SECONDS = 1800.0  # Long enough to compile a model, load a warm start, or evaluate a large split on a CPU.

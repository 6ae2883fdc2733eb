"""Running a plan: the checks, the driver, the coordinator, Ray and the worker."""

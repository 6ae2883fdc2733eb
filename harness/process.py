"""Settings for a process that is ours alone: a command, or the MLflow writer."""

import atexit
import gc

YOUNG_OBJECTS = 100_000  # Python's default is 700, or 2,000 from 3.13 on.


def collect_garbage_seldom() -> None:
    """Our libraries make millions of lasting objects. Searching those takes seconds as they load, and again at exit."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)

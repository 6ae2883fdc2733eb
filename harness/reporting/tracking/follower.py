"""The process that follows running sweeps' folders: `follower RESULTS NAME...`."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

from ...process import collect_garbage_seldom

if __name__ == "__main__":
    collect_garbage_seldom()  # Before MLflow loads.
    from ...records.folder import SweepFolder

    folders = [SweepFolder(Path(sys.argv[1]), name) for name in sys.argv[2:]]
    with ExitStack() as locks:
        for folder in folders:  # Likewise, so that the next `train` does not move a folder meanwhile.
            locks.enter_context(folder.mirror_lock())
        from .writer import follow

        follow(folders, os.environ["MLFLOW_TRACKING_URI"])

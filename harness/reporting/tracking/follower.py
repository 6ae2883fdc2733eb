"""The process that follows running sweeps' folders: `follower RESULTS NAME...`."""

import os
import sys
from pathlib import Path

from ...process import collect_garbage_seldom

if __name__ == "__main__":
    collect_garbage_seldom()  # Before MLflow loads.
    from ...records.folder import SweepFolder
    from .writer import follow

    follow([SweepFolder(Path(sys.argv[1]), name) for name in sys.argv[2:]], os.environ["MLFLOW_TRACKING_URI"])

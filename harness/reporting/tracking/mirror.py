"""The driver's MLflow writer: a child process, so that a slow or dead store cannot stall training."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...console import say
from ...files import python_path
from ...records.folder import SweepFolder

FINISH_SECONDS, ABORT_SECONDS = 900, 4


@contextmanager
def mirrored(*folders: SweepFolder, uri: str) -> Iterator[None]:
    """The writer follows the folders until its input closes, which it also does if this process is killed."""
    results, names = folders[0].path.parent, [folder.name for folder in folders]
    writer = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.follower", str(results), *names],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        # The address may hold a password, which a command line would show to every user.
        env=os.environ | {"PYTHONPATH": python_path(), "MLFLOW_TRACKING_URI": uri},
        start_new_session=True,  # A terminal's Ctrl-C is the driver's to handle.
    )
    interrupted = False
    try:
        yield
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        try:
            with suppress(subprocess.TimeoutExpired):
                if interrupted:
                    writer.communicate(b"", ABORT_SECONDS)
                else:
                    say("Updating MLflow.")
                    writer.communicate(b"finish", FINISH_SECONDS)
        finally:
            writer.kill()
            writer.wait()

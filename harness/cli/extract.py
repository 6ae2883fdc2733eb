"""extract."""

import signal
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..console import say
from . import common


def extract(
    source: Annotated[Path, Argument(help="A video, timed text (.jsonl, .srt, .vtt), or a folder of them.")],
    encoder: Annotated[str, Option(metavar="MODEL", help="A Hugging Face model's name or folder.")],
    stride: Annotated[float, Option(metavar="SECONDS", help="The time from one row of features to the next.")],
    output: Annotated[Path, Option(metavar="FILE", help="The HDF5 file to write, or to add to.")],
    device: common.Device = "auto",
    address: Annotated[str | None, Option(help="A Ray cluster: HOST:PORT, or auto. Default: this process.")] = None,
) -> None:
    """Turn videos or timed text into a feature store. Run again, it goes on where it stopped."""
    from ..api import extracting

    try:
        done = extracting.extract(source, encoder, stride, output, device, address)
    except KeyboardInterrupt as interruption:
        say("\nInterrupted. To resume, run the same command.")
        raise Exit(128 + getattr(interruption, "number", signal.SIGINT)) from None
    print(f"{output} has the features of {done.videos:,} video(s).")
    if done.faults:
        say("\n  ".join([f"{len(done.faults):,} left out. Mend them, and run the same command:", *done.faults]))
        raise Exit(1)

"""`get`: from a data set's name to its checked folder. Nothing else downloads data."""

import errno
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from ..benchmarks.catalog import BUILT_IN, built_in, default_folder
from ..benchmarks.sources import CAPTIONS_FILE, Package
from ..console import say
from ..downloading.fetching import BadDownload, by_hand, fetched
from ..downloading.unpacking import unpack
from ..errors import UserError, did_you_mean
from ..files import digest
from ..inputs.config import DataConfig
from ..inputs.dataset import load_dataset
from ..inputs.doubts import summarise
from ..options.base import public
from ..options.data import GetOptions
from ..records.data import VIDEOS

WORK = ".downloads"  # Within the data set's folder. It holds all that is not yet whole.
CAPTION_ENCODER, CAPTION_SECONDS = "sentence-transformers/all-MiniLM-L6-v2", 2.0


@dataclass(frozen=True)
class Wanted:
    name: str
    kind: str
    folder: Path
    packages: list[Package]  # Those that the folder still lacks.

    def outline(self, mirror: str | None) -> str:
        """Say what would be downloaded, from where and under which terms."""
        lines = [
            f"For {self.name} with {self.kind}, {self.folder} {'needs:' if self.packages else 'has all it needs.'}"
        ]
        for package in self.packages:
            sizes = [source.megabytes for source in package.sources]
            size = "size not known" if None in sizes else f"about {sum(filter(None, sizes)):,.0f} MB"
            hosts = urlsplit(mirror).netloc if mirror else ", ".join(dict.fromkeys(own.host for own in package.sources))
            lines.append(f"  {package.title}: {size}, from {hosts}. Terms: {package.terms}.")
            if "features.hdf5" in package.gives and self.kind == "captions":
                lines.append(f"  They are encoded here with {CAPTION_ENCODER} (90 MB, from huggingface.co).")
        return "\n".join(lines)


@public()
def get(options: GetOptions) -> dict[str, Any] | str:
    """Download a data set, prepare it, and return what `check` finds. It needs `yes`; a dry run returns the terms.

    Example:
        >>> momentbench.get("tacos", features="captions", yes=True)["splits"]
    """
    wanted = wanted_by(options)
    if options.dry_run:
        return wanted.outline(options.mirror)
    if wanted.packages and not options.yes:
        raise UserError(f"{wanted.outline(options.mirror)}\nTo accept that, pass yes=True.")
    return bring(wanted, options)


def wanted_by(options: GetOptions) -> Wanted:
    benchmark = built_in(name := options.name.lower())
    if not benchmark.downloads:
        known = ", ".join(each for each, own in BUILT_IN.items() if own.downloads)
        by_hand_from = f" Its files are at {benchmark.source}." if benchmark.source else ""
        raise UserError(f"`get` knows no download of {name}, but of {known}.{by_hand_from}")
    if (kind := (options.features or next(iter(benchmark.downloads))).lower()) not in benchmark.downloads:
        raise UserError(f"--features: {name} has no source {kind}. {did_you_mean(kind, benchmark.downloads)}")
    if options.checkpoints and not benchmark.checkpoints:
        raise UserError(f"--checkpoints: we know of none for {name}.")
    if (folder := options.data or default_folder(name)).is_file():
        raise UserError(f"--data {folder} is not a folder.")
    packages = [*benchmark.downloads[kind], *(benchmark.checkpoints if options.checkpoints else ())]
    if clashing := [path for package in packages for path in package.clashes if (folder / path).exists()]:
        raise UserError(f"{folder / clashing[0]} belongs to other splits than {kind} has. Choose another --data.")
    return Wanted(
        name, kind, folder, [own for own in packages if not all((folder / path).exists() for path in own.paths)]
    )


def bring(wanted: Wanted, options: GetOptions) -> dict[str, Any]:
    """Get each package, and return what `check` finds in the folder."""
    work = wanted.folder / WORK
    try:
        for package in wanted.packages:
            work.mkdir(parents=True, exist_ok=True)
            with FileLock(work / "lock", blocking=False):
                _bring(package, wanted.folder, options)
    except Timeout:
        raise UserError(f"Another `get` is filling {wanted.folder}.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"The disk of {wanted.folder} is full. Make room and run the same command, or choose another --data. "
            "While it is unpacked, a download needs about twice its size."
        ) from None
    if work.exists() and all(path.name == "lock" or path.suffix == ".bad" for path in work.iterdir()):
        shutil.rmtree(work)
    config = DataConfig(name=wanted.name, features=None if wanted.kind == VIDEOS else wanted.kind)
    config = config.reading("videos" if wanted.kind == VIDEOS else "features")
    return summarise(load_dataset(config, wanted.folder), config)


def _bring(package: Package, folder: Path, options: GetOptions) -> None:
    """A file reaches the data set's folder only when its whole package is made, and never replaces one."""
    work = folder / WORK
    staging, downloads = work / f"making-{digest(package.paths)}", []
    for source in package.sources:
        say(f"Getting {source.name}.")
        try:
            downloads += (parts := fetched(source, work, options.mirror))
            unpack(source, parts, staging)
        except BadDownload as error:
            raise by_hand(source, work, error) from None
    if package.make:
        package.make(staging)
    if (staging / CAPTIONS_FILE).exists():
        from .extract import extract  # It brings PyTorch.

        extract(staging / CAPTIONS_FILE, CAPTION_ENCODER, CAPTION_SECONDS, staging / "features.hdf5", options.device)
    for path in package.paths:
        if (target := folder / path).exists() or target.is_symlink():
            say(f"Note: {target} was there already, and is kept as it is.")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            (staging / path).rename(target)
    shutil.rmtree(staging)
    for download in downloads:
        download.unlink()
        download.with_suffix(".joined").unlink(missing_ok=True)

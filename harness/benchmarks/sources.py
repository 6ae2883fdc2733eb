"""How a benchmark says where its files can be downloaded, and the downloads that several benchmarks share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

CAPTIONS_FILE = "captions.jsonl"
RESEARCH = "for non-commercial research"


@dataclass(frozen=True)
class RemoteFile:
    """One file on the web."""

    url: str
    name: str  # Under which it is saved.
    megabytes: float | None
    # Where it goes in the data set's folder. Of an archive, that is given for each pattern of its members' paths,
    # where a place that ends in a slash is a folder for all that match, and an empty one leaves them out.
    to: str | Mapping[str, str]
    checksum: str | None = None  # "sha256:…" or "md5:…" of the file, or "members:…" of what is taken from it.
    may_be_split: bool = False  # Whether it may come in the parts URL.00, URL.01 and so on.

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc


@dataclass(frozen=True)
class Package:
    """Some files of a data set's folder, and how to get them. It is skipped if they are all there."""

    title: str
    terms: str
    sources: Sequence[RemoteFile]
    gives: Sequence[str] = ()  # By default it gives all that its sources do.
    make: Callable[[Path], None] | None = None  # It turns the downloads into what the package gives.
    clashes: Sequence[str] = ()  # Files that it cannot share a folder with.

    @property
    def paths(self) -> list[str]:
        places = (place for own in self.sources for place in ([own.to] if isinstance(own.to, str) else own.to.values()))
        return list(dict.fromkeys(place.rstrip("/") for place in self.gives or places))


def github(commit: str, path: str, megabytes: float, to: str, sha256: str | None) -> RemoteFile:
    """`commit` is OWNER/REPOSITORY/HASH, and `sha256` the first half of the file's checksum."""
    url = f"https://raw.githubusercontent.com/{commit}/{path}"
    return RemoteFile(url, path.replace("/", "-"), megabytes, to, sha256 and f"sha256:{sha256}")


def github_archive(commit: str, megabytes: float, to: Mapping[str, str], members: str) -> RemoteFile:
    """GitHub may pack one commit in different ways, so the checksum is of the members."""
    repository, _, revision = commit.rpartition("/")
    name = f"{repository.partition('/')[2]}.zip"
    return RemoteFile(
        f"https://github.com/{repository}/archive/{revision}.zip", name, megabytes, to, f"members:{members}"
    )


def drive(file: str, name: str, megabytes: float | None, to: Mapping[str, str], md5: str | None = None) -> RemoteFile:
    return RemoteFile(f"https://drive.google.com/uc?id={file}", name, megabytes, to, md5 and f"md5:{md5}")


def videos(name: str, megabytes: float | None = None, make: Callable[[Path], None] | None = None) -> Package:
    url = (
        f"https://huggingface.co/datasets/yeliudev/VideoMind-Dataset/resolve/main/{name}/videos_3fps_480_noaudio.tar.gz"
    )
    source = RemoteFile(url, f"{name}_videos.tar.gz", megabytes, {"*.mp4": "videos/"}, may_be_split=True)
    return Package("The videos at 3 frames a second, from VideoMind", "the data set's own", [source], make=make)


def vlgnet_release(file: str, name: str, megabytes: float, features: str) -> Package:
    to = {f"annotations/{split}.json": f"annotations/{split}.json" for split in ("train", "val", "test")}
    source = drive(file, f"vlgnet_{name}.zip", megabytes, to | {features: f"features/{features}"})
    return Package("VLG-Net's features, and its labels with parses", "the data set's own", [source])


def snag_features(file: str, name: str, md5: str) -> Package:
    source = drive(file, f"snag_{name}.tar.gz", None, {"c3d_features/*.npy": "features/c3d_features/"}, md5)
    return Package("SnAG's C3D features", "the data set's own", [source])


def snag_checkpoint(file: str, name: str = "snag") -> Package:
    source = drive(file, f"{name}_checkpoint.tar.gz", None, {"models/last.pth": f"checkpoints/{name}.pth"})
    return Package("SnAG's checkpoint", "none stated", [source])


def vlgnet_checkpoint(name: str) -> Package:
    source = drive("1r6rQHvfBNaVUQB6DPJ3hZ1dx3wN4T4Y5", "vlgnet_models.zip", 100, {f"{name}/*": "checkpoints/vlgnet/"})
    return Package("VLG-Net's checkpoint", "as in github.com/Soldelli/VLG-Net", [source])


VIGA = "r-cui/ViGA/31ed9056df55cad35440274bdb8445a31544e81a"
GLOVE = Package(
    "GloVe's word vectors",
    "public domain (PDDL)",
    [
        RemoteFile(
            "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip",
            "glove.6B.zip",
            862,
            {"glove.6B.300d.txt": "glove.6B.300d.txt"},
        )
    ],
)
GTAD = Package(
    "G-TAD's weights, from which VLG-Net starts",
    "as in github.com/Soldelli/VLG-Net",
    [drive("1KLuKR_Wv1-wrAL1qyzN85XN4-GTCavHV", "gcnext_warmup.zip", 100, {"gtad_best_*": "gcnext_warmup/"})],
)

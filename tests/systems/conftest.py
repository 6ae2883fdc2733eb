import json
import shutil

import pytest
from extraction.making import write_video
from support import write_spec
from systems.serving import Serving

SECONDS = 20


@pytest.fixture(scope="session")
def screens(tmp_path_factory):
    """Labels and videos alone: four videos for validation and two for the test, each with a red and a blue moment."""
    folder = tmp_path_factory.mktemp("screens")
    (folder / "videos").mkdir()
    for split, numbers in (("val", range(4)), ("test", range(4, 6))):
        labels = {}
        for n in numbers:
            moments = {"red": [1 + n, 4 + n], "blue": [11 + n, 13 + n]}
            colours = [next((c for c, (a, b) in moments.items() if a <= t < b), "dark") for t in range(SECONDS)]
            write_video(folder / f"videos/clip{n}.mp4", colours)
            sentences = [f"a {colour} screen" for colour in moments]
            labels[f"clip{n}"] = {"duration": SECONDS, "timestamps": list(moments.values()), "sentences": sentences}
        (folder / f"{split}.json").write_text(json.dumps(labels))
    return folder


@pytest.fixture
def server(screens, tmp_path, monkeypatch):
    """A running server, and in the working folder the data and llm.yaml."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(screens, tmp_path / "data/custom")
    with Serving() as serving:
        model = {"name": "chat", "url": serving.url, "llm": "colours", "frames": 20}
        write_spec(tmp_path, "llm", model=model, data="custom", objective=["mIoU"])
        yield serving

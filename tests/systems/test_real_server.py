"""A real vision model behind a real server: SmolVLM2 under `transformers serve`, on loopback."""

import os
import shutil
import subprocess

import pytest
from support import (
    answers,
    call_inline,
    edit_json,
    free_port,
    listed_rows,
    read_lines,
    require,
    running,
    wait_for,
    write_spec,
)

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


def serving(folder, port):
    """Its processor needs torchvision, so it has an environment of its own. It sees a frame whole, not in 17 tiles."""
    from huggingface_hub import snapshot_download

    require(shutil.which("micromamba"), "micromamba")
    create, programs = ["micromamba", "create", "-qy", "-p", folder / "env", "-c", "conda-forge"], folder / "env/bin"
    subprocess.run([*create, "python=3.11", "pip", "torchvision=0.27.1=cpu*"], check=True)
    subprocess.run([programs / "pip", "install", "-q", "transformers[serving]==5.27.1", "num2words"], check=True)
    model = shutil.copytree(
        snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"]), folder / "smol"
    )
    edit_json(model / "preprocessor_config.json", lambda config: config.update(do_image_splitting=False))
    command = [
        programs / "transformers",
        "serve",
        "smol",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--dtype",
        "float32",
    ]
    return running(command, folder / "server.log", cwd=folder, env=os.environ | {"HF_HUB_OFFLINE": "1"})


@pytest.mark.long
def test_a_real_model_answers_every_query_once(screens, tmp_path, capsys):
    port, where = free_port(), ("--data", screens, "--results", tmp_path / "results")
    model = {"name": "chat", "url": f"http://127.0.0.1:{port}/v1", "llm": "smol", "frames": 1, "max_tokens": 12}
    model |= {"prompt": "Which colour is this picture? {sentence}", "unit": "seconds", "unreadable": "miss"}
    spec = write_spec(tmp_path, model=model, data="custom")
    with serving(tmp_path, port) as server:
        wait_for(lambda: answers(port) or server.poll() is not None)
        call_inline(capsys, "train", spec, *where)
        assert "status" in call_inline(capsys, "train", spec, "model.llm=other", "--name", "other", *where, code=1).err
    call_inline(capsys, "train", spec, "--name", "again", *where)  # The server is gone, and the cache answers.
    rows = listed_rows(capsys, "--results", tmp_path / "results")
    assert (
        rows["spec"]["requests"] == 8
        and rows["spec"]["tokens"] > 8 * 64
        and rows["spec"]["val"] == rows["again"]["val"]
    )
    (stored,) = (tmp_path / "results/spec").rglob("val-*.jsonl")
    assert all(line["replies"][0].strip() for line in read_lines(stored))

"""A test split that is a copy of validation, however it was made, is not scored."""

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
from support import call_json

from momentbench import UserError
from momentbench.harness.inputs.config import DataConfig
from momentbench.harness.inputs.dataset import load_dataset
from momentbench.harness.inputs.demo import generate
from momentbench.harness.inputs.leaks import check_report_splits


def load(folder, name="custom"):
    return load_dataset(DataConfig(name=name), folder)


def write_test_split(folder, queries):
    """In another format and order than the others, and with other qids."""
    lines = [
        {"qid": n, "vid": q.video, "query": q.sentence, "duration": q.duration, "relevant_windows": q.windows}
        for n, q in enumerate(reversed(queries))
    ]
    (folder / "test.json").unlink()
    (folder / "test.jsonl").write_text("\n".join(map(json.dumps, lines)))


def copy_features(folder, rename, noise=0.0):
    with h5py.File(folder / "features.hdf5", "a") as file:
        for video in list(file):
            file[rename(video)] = file[video][()] + np.float32(noise)


def shifted(query):
    return replace(query, windows=tuple((start + 0.4, end - 0.3) for start, end in query.windows), duration=30.02)


DISGUISES = {
    "none": lambda query: query,
    "letter case": lambda query: replace(query, sentence=query.sentence.upper()),
    "punctuation": lambda query: replace(query, sentence=f"“{query.sentence.replace(' ', '-', 1)}.”"),
    "video suffix": lambda query: replace(query, video=f"{query.video}.MP4"),
    "video's letter case": lambda query: replace(query, video=query.video.upper()),
    "rounded times": shifted,
    "renamed video": lambda query: replace(shifted(query), video=f"copy of {query.video}"),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_copy_is_refused(folder, disguise):
    copy_features(folder, str.upper, noise=0.01)
    copy_features(folder, "copy of {}".format)
    write_test_split(folder, [DISGUISES[disguise](query) for query in load(folder).splits["val"]])
    dataset = load(folder)
    with pytest.raises(UserError, match=r"12 of the 12 queries in \S+test.jsonl are also in \S+val.json .*of its own"):
        check_report_splits(dataset)


def test_a_subset_is_refused(folder):
    write_test_split(folder, load(folder).splits["val"][:3])
    with pytest.raises(UserError, match=r"3 of the 3 queries .* \(3 of its 12\)"):
        check_report_splits(load(folder))


def test_validation_within_a_far_larger_test_split_is_refused(tmp_path):
    generate("custom", tmp_path, {"train": 4, "val": 2, "test": 20})
    splits = load(tmp_path).splits
    write_test_split(tmp_path, splits["test"] + splits["val"])
    with pytest.raises(UserError, match=r"8 of the 88 queries .* \(8 of its 8\)"):
        check_report_splits(load(tmp_path))


def test_training_videos_under_other_names_are_refused(folder):
    copy_features(folder, "copy of {}".format)
    write_test_split(folder, list(map(DISGUISES["renamed video"], load(folder).splits["train"])))
    with pytest.raises(UserError, match=r"train.json .* which training sees"):
        check_report_splits(load(folder))


def test_a_few_shared_queries_are_a_warning(folder):
    splits = load(folder).splits
    write_test_split(folder, splits["test"] + splits["val"][:2])
    queries, videos = check_report_splits(load(folder))
    assert queries.startswith("2 of the 14 queries") and videos.endswith("sees test videos: val000.")


@pytest.mark.parametrize("name", ["custom", "charades", "didemo"])
def test_the_same_sentences_and_times_on_other_videos_are_no_leak(tmp_path, name):
    generate(name, tmp_path)
    assert check_report_splits(load(tmp_path, name)) == []


def test_placeholder_features_do_not_make_videos_one(tmp_path):
    generate("custom", tmp_path)
    with h5py.File(tmp_path / "features.hdf5", "a") as file:
        for video in file:
            file[video][...] = 0
    assert check_report_splits(load(tmp_path)) == []


def test_check_warns_of_a_copy(folder, capsys):
    (folder / "test.json").write_bytes((folder / "val.json").read_bytes())
    (warning,) = call_json(capsys, "check", folder, "--json")["warnings"]
    assert warning.startswith("12 of the 12 queries") and warning.endswith("cannot be scored.")

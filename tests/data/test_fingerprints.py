"""Fingerprints follow content alone, and format 1's stay what its sweeps stored."""

import json

import h5py
import numpy as np
import pytest
from support import edit_json

from momentbench.harness.inputs.cache import Preparer
from momentbench.harness.inputs.config import DataConfig
from momentbench.harness.inputs.dataset import load_dataset
from momentbench.harness.inputs.demo import generate
from momentbench.harness.splits import Role
from momentbench.models.prior import PriorConfig
from momentbench.models.viga.config import ViGAConfig
from momentbench.models.vlgnet.config import VLGNetConfig

MODELS = {"parses": VLGNetConfig(input_length=8), "words": ViGAConfig(), "none": PriorConfig()}


def preparer_for(folder, **settings):
    config = DataConfig(**{"name": "custom", "vectors": "glove.txt"} | settings)
    return Preparer(load_dataset(config, folder, folder.parent / "cache"), folder.parent / "cache"), config


def fingerprints(folder, **settings):
    preparer, config = preparer_for(folder, **settings)
    return preparer.prepare(MODELS["parses"], config).fingerprints


def changed(before, after):
    return {key for key in before if before[key] != after[key]}


def write_query_features(folder):
    (folder / "clip").mkdir()
    splits = load_dataset(DataConfig(name="custom"), folder).splits
    for number, query in enumerate(query for queries in splits.values() for query in queries):
        np.savez(folder / f"clip/qid{query.qid}.npz", last_hidden_state=np.full((1 + number % 3, 5), number))


def test_report_splits_are_prepared_only_on_request_and_always_fingerprinted(folder):
    preparer, config = preparer_for(folder)
    search, final = (preparer.prepare(MODELS["none"], config, test) for test in (False, True))
    assert search.roles == {"train": Role.TRAIN, "val": Role.SELECT}
    assert final.roles == preparer.dataset.roles == search.roles | {"test": Role.REPORT}
    assert (search.splits.keys(), final.splits.keys()) == (search.roles.keys(), final.roles.keys())
    assert search.fingerprints == final.fingerprints
    assert list(final.fingerprints) == ["features", "train annotations", "val annotations", "test annotations", "words"]


def test_order_ids_suffixes_containers_and_place_change_nothing(folder):
    # "train0-x" sorts after "train0" and before "train0.mp4".
    names = {"train000": "train0", "train001": "train0-x"}
    edit_json(folder / "train.json", lambda content: content.update({names[old]: content.pop(old) for old in names}))
    with h5py.File(folder / "features.hdf5", "a") as file:
        for old, new in names.items():
            file.move(old, new)
    before, splits = fingerprints(folder), load_dataset(DataConfig(name="custom"), folder).splits
    (other := folder.with_name("other") / "features").mkdir(parents=True)
    with h5py.File(folder / "features.hdf5") as file:
        for video in file:
            np.save(other / video, file[video][()].astype(np.float64))
    other, parses = other.parent, {}
    (other / "glove.txt").write_text("\n".join(reversed((folder / "glove.txt").read_text().splitlines())))
    for split, queries in splits.items():
        lines = [
            {"qid": n, "vid": f"{q.video}.mp4", "query": q.sentence, "duration": 30, "relevant_windows": q.windows}
            for n, q in enumerate(reversed(queries))
        ]
        (other / f"{split}.jsonl").write_text("\n".join(map(json.dumps, lines)))
        matrix = [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
        parses |= {q.sentence: {"tokens": q.parse.tokens, "depencendy_matrices": matrix} for q in queries}
    (other / "parses.json").write_text(json.dumps(parses))
    assert fingerprints(other) == before


@pytest.mark.parametrize(
    ("split", "field", "supervision", "expected"),
    [
        ("train", "timestamps", "full", {"train annotations"}),
        ("train", "timestamps", "glance", set()),
        ("train", "glance", "full", set()),
        ("train", "glance", "glance", {"train annotations"}),
        ("val", "timestamps", "glance", {"val annotations"}),
        ("test", "timestamps", "full", {"test annotations"}),
    ],
)
def test_a_label_counts_where_it_is_used(folder, split, field, supervision, expected):
    before = fingerprints(folder, supervision=supervision)
    edit_json(folder / f"{split}.json", lambda content: content[f"{split}000"][field].reverse())
    assert changed(before, fingerprints(folder, supervision=supervision)) == expected


def test_supervision_changes_the_training_labels_alone(folder):
    full, relaxed = fingerprints(folder), fingerprints(folder, supervision="relaxed")
    assert changed(full, relaxed) == changed(full, fingerprints(folder, supervision="glance")) == {"train annotations"}
    assert changed(relaxed, fingerprints(folder, supervision="relaxed", glance_seed=1)) == {"train annotations"}
    assert fingerprints(folder, glance_seed=1, blind=True) == full


def test_features_vectors_and_parses_count(folder):
    first = fingerprints(folder)
    with h5py.File(folder / "features.hdf5", "a") as file:
        file["test002"][3, 3] += 1
    assert changed(first, second := fingerprints(folder)) == {"features"}
    (folder / "glove.txt").write_text((folder / "glove.txt").read_text().replace("1", "2"))
    assert changed(second, third := fingerprints(folder)) == {"words"}
    edit_json(folder / "val.json", lambda c: c["val000"]["syntactic_dependencies"]["depencendy_matrices"][0].reverse())
    assert changed(third, fingerprints(folder)) == {"words"}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "a0369b7e9c5930ee"),
        ({"supervision": "glance"}, "a0369b7e9c5930ee"),
        ({"name": "charades"}, "629a72017350e774"),
        ({"name": "didemo", "protocol": "official"}, "1b7fc4ac5263d4db"),
        ({"name": "tacos_tall"}, "bdd65384655371a0"),
    ],
)
def test_the_fingerprint_of_a_whole_data_set_is_the_one_that_every_release_has_stored(tmp_path, settings, expected):
    generate(settings.get("name", "custom"), tmp_path / "data", {"train": 6, "val": 3, "test": 3})
    assert preparer_for(tmp_path / "data", **settings)[0].dataset.fingerprint == expected

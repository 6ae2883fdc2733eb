"""Videos that a model takes in pieces, or whole."""

import h5py
import numpy as np
import pytest
import torch
from support import call_inline, rows_of, run_inline
from training.planted import write_planted
from training.runs import demo_config, demo_trainer

import momentbench
from momentbench import DataShape, Model, ModelConfig, Ranking, VideoInput
from momentbench.harness.inputs.demo import demo_folder
from momentbench.harness.inputs.frames import borders, piece_starts, starts_around
from momentbench.harness.inputs.single_query import SingleQuery
from momentbench.harness.records.scores import Scoring
from momentbench.harness.training.inference import answers, answers_in_pieces


def test_a_moment_of_up_to_half_a_piece_lies_whole_in_the_piece_that_answers_for_it():
    random = np.random.default_rng(0)
    for _ in range(300):
        length = 2 * random.integers(1, 40)
        frames = length + random.integers(0, 200)
        starts, size = piece_starts(frames, length), random.uniform(0, length / 2)
        start = random.uniform(0, frames - size)
        owner = starts[np.searchsorted(borders(starts, frames, length), start + size / 2) - 1]
        assert owner <= start and start + size <= owner + length <= frames


def test_a_training_piece_holds_its_moment_in_any_place():
    torch.manual_seed(0)
    moments, frames = np.array([[0.5, 0.5 + 4 / 128]] * 500), np.full(500, 128)
    assert set(starts_around(moments, frames, 10)) == set(range(58, 65))
    assert set(starts_around(moments, frames, 2)) == {64, 65, 66}
    assert set(starts_around(np.array([[0, 0], [1, 1.0]]), frames[:2], 10)) == {0, 118}


class Brightest(Model):
    """Answers with the frames that are above zero."""

    class Config(ModelConfig):
        def video_input(self):
            return VideoInput(8, "pieces")

    def rank(self, batch, k):
        self.sizes.append(len(batch))
        scores, frame = (values := batch.video[..., 0]).topk(k)
        return Ranking(torch.stack([frame, frame + 1], -1) / 8, scores.masked_fill(scores <= 0, -torch.inf), values)


def test_the_pieces_answers_are_merged_in_seconds_and_batches_stay_small():
    model, frames = Brightest(Brightest.Config(), DataShape(1, 1)), np.zeros((1001, 1), np.float32)
    model.sizes, frames[[0, 502, 1000], 0] = [], [2, 3, 1]
    (found,) = answers_in_pieces(model, SingleQuery(frames, 8, 2002.0, None, "", False).batch, 1001, 2002.0, 4, 16)
    np.testing.assert_allclose(found.moments[0], [[1004, 1006], [0, 2], [2000, 2002], [np.nan, np.nan]])
    np.testing.assert_allclose(found.saliency[0], frames[:, 0], atol=1e-9)
    assert max(model.sizes) == 16 and sum(model.sizes) == 250


def assert_predict_repeats_a_test_answer(folder, data, seconds):
    line = folder.trials()[0].score(Scoring("test", {})).samples[0]
    with h5py.File(data / "features.hdf5") as file:
        best = momentbench.load(folder.name, folder.path.parent).predict(file[line.vid][:], seconds, line.query)[0]
    assert list(best) == pytest.approx(line.pred_relevant_windows[0], abs=1e-2)


@pytest.mark.slow
def test_four_seconds_are_found_in_an_hour(tmp_path, capsys):
    data = write_planted(tmp_path / "hours")
    settings = {"model.own_rate": True, "model.frames_per_snippet": 1, "train.epochs": 25, "train.lr": 5e-3}
    folder = run_inline("spotter_custom", tmp_path, settings, command="train", test=True, data=data)
    assert rows_of(folder)[0]["test"]["R1_IoU0.5"]["mean"] > 80
    assert_predict_repeats_a_test_answer(folder, data, 3600)

    whole = "train", "spotter_custom", "data.vectors=glove.txt", "--data", data, "--results", tmp_path, "--dry-run"
    assert "24 of 24 validation moments are shorter than one" in call_inline(capsys, *whole).err


@pytest.mark.slow
def test_a_model_learns_from_crops_and_ranks_videos_whole(tmp_path):
    data = write_planted(tmp_path / "minutes", seconds=300)
    sizes = {"model.points": 32, "model.levels": 2, "model.hidden_size": 32, "model.video_positions": False}
    settings = sizes | {"model.own_rate": True, "train.epochs": 25, "train.lr": 1e-2, "data.vectors": "glove.txt"}
    folder = run_inline("snag_custom", tmp_path, settings, command="train", test=True, data=data)
    assert rows_of(folder)[0]["test"]["R1_IoU0.5"]["mean"] > 70
    assert_predict_repeats_a_test_answer(folder, data, 300)


def test_a_video_that_is_cut_keeps_its_times(tmp_path, capsys):
    """The model sees 12 of 30 s."""
    settings = {"model.input_length": 12, "model.long_videos": "cut", "train.epochs": 1, "train.steps_per_epoch": 2}
    data = demo_trainer(tmp_path, demo_config("moment_detr_custom", settings)).validation
    queries = np.arange(len(data))
    batch, windows = data.batch(queries, labelled=True), np.array(data.table["windows"])[:, 0]
    assert (batch.durations == 12).all() and np.allclose(12 * batch.moment, windows.clip(max=12), atol=1e-5)
    found = answers(
        Ranking(batch.moment[:1, None], torch.ones(1, 1), torch.arange(12.0)[None]),
        np.array([30.0]),
        np.array([2.5]),
        1,
    )
    assert (
        np.allclose(found.moments[0, 0], windows[0].clip(max=12))
        and found.saliency[0].tolist() == [*range(12)] + [0] * 18
    )

    folder = run_inline("moment_detr_custom", tmp_path, settings, command="train", test=True)
    assert "cut off after 12 frames" in capsys.readouterr().err
    line = folder.trials()[0].score(Scoring("test", {})).samples[0]
    with h5py.File(demo_folder("custom", tmp_path) / "features.hdf5") as file:
        moments = momentbench.load("s", tmp_path).predict(file[line.vid][:], 30, line.query)
    assert np.allclose(moments, line.pred_relevant_windows, atol=1e-2) and max(end for _, end, _ in moments) <= 12
    assert len(line.explanation.values) == 30

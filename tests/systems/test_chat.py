"""`chat` against a stand-in for a server: its requests, its cache, its rows, and each fault."""

import itertools
import json
import threading
from pathlib import Path

import pytest
from extraction.making import write_video
from support import assert_mlflow_mirrors, call, call_inline, call_json, launch, listed_rows, read_lines, write_lines
from systems.serving import Serving, completion, looking, pictures_in, texts_in

from momentbench.harness.readers.video import Pictures
from momentbench.harness.records.folder import SweepFolder

VALIDATION, TEST = 8, 4  # Queries.


def trained(capsys, *arguments, name="llm"):
    call_inline(capsys, "train", "llm.yaml", *arguments, "--name", name)
    return listed_rows(capsys)[name]


def mean_iou(row, split="val"):
    return row[split]["mIoU"]["mean"]


def test_a_row_needs_labels_and_videos_alone_and_is_whole(server, capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-secret")
    decoded, at = [], Pictures.at
    monkeypatch.setattr(Pictures, "at", lambda path, times: decoded.append(path.name) or at(path, times))
    done = call_inline(capsys, "train", "llm.yaml", "--test", "--seeds", 3)
    assert f"Frames of the videos go to {server.url}." in done.err and "at most 12 requests" in done.err
    row = listed_rows(capsys)["llm"]
    assert mean_iou(row) == mean_iou(row, "test") == 100
    assert (row["seeds"], row["requests"], row["tokens"], len(server.requests)) == (1, 12, 1200, 12)
    assert sorted(decoded) == [f"clip{n}.mp4" for n in range(6)]
    assert "{sentence}" in row["all_settings"]["model.prompt"] and "requests" in done.out
    assert texts_in(server.requests[0])[:2] == ["<0.5 seconds>", "<1.5 seconds>"]
    (stored,) = Path("results/llm").rglob("val-*.jsonl")
    assert read_lines(stored)[0]["replies"] == ["1.00 - 4.00"]
    assert server.keys == {"Bearer sk-a-secret"}
    assert not [path for path in Path("results").rglob("*") if path.is_file() and b"sk-a" in path.read_bytes()]

    again = trained(capsys, "model.pick=last", "--test", name="again")
    assert (len(server.requests), len(decoded), again["requests"]) == (12, 6, 12)


@pytest.mark.parametrize(
    ("settings", "label"),
    [(["model.unit=frames"], "<frame 1>"), (["model.unit=percent"], "<2.5%>"), (["model.times=none"], None)],
)
def test_each_unit_is_shown_and_read(server, capsys, settings, label):
    assert mean_iou(trained(capsys, *settings)) == pytest.approx(100)
    assert texts_in(server.requests[0])[:-1][:1] == ([label] if label else [])


def test_times_are_drawn_frames_are_shrunk_and_the_users_text_stays_text(server, capsys):
    prompt = 'It lasts {duration} s. Give {"start": {0}} for: {sentence}'
    labels = Path("data/custom/val.json")
    labels.write_text(labels.read_text().replace("a red screen", "a red {duration} screen"))
    trained(capsys, "model.times=drawn", "model.size=24", f"model.prompt={json.dumps(prompt)}")
    assert ['It lasts 20.0 s. Give {"start": {0}} for: a red {duration} screen'] in map(texts_in, server.requests)
    *_, before, last = pictures_in(server.requests[0])
    assert last.shape == (16, 24, 3) and last.max() > 150 and (before != last).any()


def test_a_second_look_is_closer_and_shares_the_first(server, capsys):
    once = trained(capsys, "model.frames=10", name="once")
    twice = trained(capsys, "model.frames=10", "model.looks=2", name="twice")
    assert mean_iou(once) < 70 < 85 < mean_iou(twice)
    assert len(server.requests) == twice["requests"] == 2 * VALIDATION
    server.behaviour = lambda request: looking(request) if "20.0" in texts_in(request)[-1] else completion("No.")
    kept = trained(capsys, "model.frames=10", "model.looks=2", "model.llm=other", name="kept")
    assert mean_iou(kept) == mean_iou(once) and kept["answers"]["val"][0]["first_kept"] == VALIDATION


def test_above_temperature_zero_a_row_has_seeds(server, capsys):
    row = trained(capsys, "model.temperature=0.7", "model.extra={top_k: 5}", "--seeds", 3)
    assert (row["seeds"], len(server.requests)) == (3, 3 * VALIDATION)
    assert {(request["seed"], request["top_k"]) for request in server.requests} == {(0, 5), (1, 5), (2, 5)}


def test_requests_run_side_by_side_up_to_the_limit(server, capsys):
    together, running, most = threading.Barrier(4, timeout=20), [], []

    def waiting(request):
        running.append(request)
        together.wait()
        most.append(len(running))
        together.wait()
        running.remove(request)
        return looking(request)

    server.behaviour = waiting
    trained(capsys, "resources.parallel=4")
    assert set(most) == {4}


def test_what_may_pass_is_retried(server, capsys):
    faults = iter([(503, {"error": {"message": "Loading model"}}), (429, {}), (500, "oops")])
    server.behaviour = lambda request: next(faults, None) or looking(request)
    assert mean_iou(trained(capsys)) == 100 and len(server.requests) == VALIDATION + 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((500, {"error": {"message": "image input is not supported"}}), "status 500: image input is not supported"),
        ((401, {"error": {"message": "Incorrect API key sk-a-secret"}}), "status 401: Incorrect API key …"),
        ((404, {"message": "The model does not exist."}), "The model does not exist."),
        ((307, ""), "status 307"),
        ((200, "<html>Sign in</html>"), "gave no finished answer: <html>Sign in"),
        ((200, {"error": {"message": "upstream is down"}}), "upstream is down"),
        (completion("1 - 2", "abort"), "gave no finished answer"),
        (None, "did not answer"),
    ],
)
def test_a_servers_fault_stops_the_launch_and_loses_no_answer(server, capsys, monkeypatch, fault, message):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-secret")
    count = itertools.count()
    server.behaviour = lambda request: looking(request) if next(count) < 3 else fault
    with Serving() as elsewhere:
        server.location = f"{elsewhere.url}/chat/completions"
        stopped = call_inline(capsys, "train", "llm.yaml", "model.retries=0", code=1).err
        assert message in stopped and "sk-a" not in stopped and not elsewhere.requests
        row = trained(capsys, f"model.url={elsewhere.url}")
        assert (mean_iou(row), len(elsewhere.requests), row["requests"]) == (100, VALIDATION - 3, VALIDATION)


def test_an_answer_that_was_cut_off_is_counted_and_never_read(server, capsys):
    server.behaviour = lambda request: (
        completion("1 - 4", "length") if "red" in str(texts_in(request)) else looking(request)
    )
    row = trained(capsys)
    assert (mean_iou(row), row["answers"]["val"][0]["cut_off"]) == (50, 4)
    assert "4 of those were cut off" in call(capsys, "leaderboard").out


def test_answers_that_are_not_sure_stop_a_row_until_a_setting_settles_them(server, capsys):
    def wordy(request):
        return completion(f"{looking(request)[1]['choices'][0]['message']['content']} s, but maybe 0 to 1 s")

    server.behaviour = wordy
    assert "not sure of 8 of the 8" in call_inline(capsys, "train", "llm.yaml", code=2).err
    assert mean_iou(trained(capsys, "model.unreadable=miss")) == 0
    picked = trained(capsys, "model.pick=first", name="picked")
    assert (mean_iou(picked), picked["settled"], len(server.requests)) == (100, ["model.pick=first"], VALIDATION)


def test_a_prompt_that_asks_for_another_unit_is_noticed(server, capsys):
    prompt = "model.prompt=In percent, when is {sentence}?"
    assert "Set model.unit" in call_inline(capsys, "train", "llm.yaml", prompt, code=2).err
    assert mean_iou(trained(capsys, prompt, "model.unit=percent")) == pytest.approx(100)


def test_a_search_goes_past_rejected_settings_and_keeps_to_its_budget(server, capsys):
    too_many = 400, {"message": "At most 20 image(s) may be provided in one prompt."}
    server.behaviour = lambda request: too_many if len(pictures_in(request)) > 20 else looking(request)
    sweep = "sweep", "llm.yaml", "model.frames=2", "search.model.frames=[2, 4, 20, 40]"
    assert "at most 38 requests" in call(capsys, *sweep, "--budget", "30r", "--dry-run").out and not server.requests
    call_inline(capsys, *sweep, "--budget", "20 requests", "--no-test")
    assert listed_rows(capsys)["llm"]["requests"] <= 20
    done = call_inline(capsys, *sweep, "--trials", 9)
    trials = {trial.params["model.frames"]: trial for trial in SweepFolder(Path("results"), "llm").trials()}
    assert sorted(trials) == [2, 4, 20, 40] and "At most 20 image(s)" in trials[40].cause
    assert "Winner: frames=20" in done.out and trials[2].value == trials[2].history[-1].objective
    answered = [request for request in server.requests if len(pictures_in(request)) <= 20]
    assert listed_rows(capsys)["llm"]["requests"] == len(answered)


def test_the_other_commands_take_its_rows(server, capsys):
    Path("grid.yaml").write_text("extends: llm.yaml\ngrid: {model.frames: [20, 3], model.times: [text, none]}")
    assert "The effects in grid" in call_inline(capsys, "ablate", "grid.yaml").out
    best, coarse = "grid:frames=20 times=text", "grid:frames=3 times=text"
    assert "better" in call(capsys, "compare", best, coarse).out
    call(capsys, "table", best, coarse)
    call(capsys, "show", best, "--query", "clip0-0", "--output", "shown.svg")
    call(capsys, "bundle", best, "--output", "bundle")
    changes = {name: own["mIoU"]["mean"] for name, own in call_json(capsys, "probe", best, "--json").items()}
    assert changes["blank_video"] == -100 and changes["shuffled_video"] < -50 and changes["shuffled_words"] == 0
    video = write_video(Path("new.mp4"), ["dark", "dark", "green", "green", "dark"])
    (found,) = call_json(capsys, "find", video, "a green screen", "--model", best, "--json", "--cache", "cache")
    assert (found["start"], found["end"]) == (2, 4)

    theirs = write_lines(
        "theirs.jsonl", [{"qid": f"clip{n}-{k}", "answer": "1 to 4 s"} for n in range(4) for k in (0, 1)]
    )
    imported = call(capsys, "import", theirs, "--name", "theirs", "--board", "grid", "--setting", "frames=32").out
    assert "theirs was run with frames=32" in imported and listed_rows(capsys)["theirs"]["settings"] == {"frames": "32"}
    call(capsys, "compare", best, "theirs")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.url=null", "model.url"),
        ("model.url=localhost:8000", "write the server's address"),
        ("model.url=http://me:secret@127.0.0.1/v1", "may hold no password"),
        ("model.extra={stream: true}", "stream is set by momentbench"),
        ("data.videos=nowhere", "data.videos: nowhere"),
        ("data.stride=2", "data.stride would have no effect"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_request(server, capsys, override, message):
    assert message in call_inline(capsys, "train", "llm.yaml", override, code=2).err and not server.requests


def test_a_video_that_is_missing_of_another_length_or_replaced_is_noticed(server, capsys):
    trained(capsys)
    (video := Path("data/custom/videos/clip0.mp4")).unlink()
    assert "lacks 1 of the 6 videos: clip0" in call_inline(capsys, "train", "llm.yaml", code=2).err
    write_video(video, ["red"] * 40)
    assert "clip0 (40.0 s, not 20.0 s)" in call_inline(capsys, "train", "llm.yaml", code=2).err
    assert mean_iou(trained(capsys, "data.fit=cut", name="cut")) < 100 and len(server.requests) == VALIDATION + 2


@pytest.mark.slow
def test_the_real_command_sweeps_without_ray_and_logs_to_mlflow(server, capsys):
    done = launch("sweep", "llm.yaml", "search.model.frames=[5, 20]")
    assert "Ray" not in done.stderr
    assert_mlflow_mirrors(SweepFolder(Path("results").resolve(), "llm"))
    call(capsys, "report", "llm")

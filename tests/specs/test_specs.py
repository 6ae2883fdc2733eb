import pytest
import yaml
from support import call, write_spec

from momentbench import UserError
from momentbench.harness.specs.files import parse_overrides, shipped_specs
from momentbench.harness.specs.loading import load_spec
from momentbench.harness.specs.spec import SEARCH_KEYS


def load(name, *words, **options):
    return load_spec(str(name), parse_overrides(words), **options)


def test_vlgnet_tacos_starts_from_the_published_recipe():
    spec = load("vlgnet_tacos")
    assert (spec.train["lr"], spec.train["batch_size"], spec.train["epochs"], spec.model["nms"]) == (1e-3, 32, 50, 0.3)
    assert {key.partition(".")[2] for key in spec.search} == {
        *("queries_per_video", "batch_size", "lr", "video_blocks", "lstm_layers", "syntax_layers"),
        *("iou_low", "iou_high", "true_neighbours", "tied_blocks"),
    }
    assert (spec.train["queries_per_video"], spec.search["train.queries_per_video"].choices) == (1, [4])
    assert load("vlgnet_plus_tacos").search.keys() - spec.search.keys() == {"model.contrastive_weight"}


@pytest.mark.parametrize("name", shipped_specs())
def test_a_dry_run_prints_a_spec_that_resolves_to_itself(name, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = call(capsys, "ablate" if load(name).is_grid else "sweep", name, "--dry-run").out
    assert " trials" in printed and "CPU(s)" in printed and not list(tmp_path.iterdir())
    (tmp_path / "copy.yaml").write_text(printed)
    unused = SEARCH_KEYS if load(name).is_grid else set()  # A grid inherits them, and may not give them itself.
    assert load(tmp_path / "copy.yaml").model_dump(exclude=unused) == load(name).model_dump(exclude=unused)


def test_extending_merges_key_by_key(tmp_path):
    write_spec(tmp_path, "parent", extends="viga_custom", train={"lr": 0.5}, search={"model.sigma": None})
    spec = load(write_spec(tmp_path, "child", extends="parent", train={"epochs": 3}, hours=2, pruner="none"))
    assert (spec.train["lr"], spec.train["epochs"], spec.trial_budget, spec.pruner.name) == (0.5, 3, None, "none")
    assert "model.sigma" not in spec.search and "train.lr" in spec.search


def test_an_override_pins_a_searched_key():
    spec = load("vlgnet_tacos", "train.lr=3e-4", "model.nms=0.4", "model.iou_high=0.6")
    assert spec.train["lr"] == 3e-4 and "train.lr" not in spec.search and spec.decodings() == [{}]
    assert spec.search["model.iou_low"].high < 0.6


def test_a_range_takes_its_settings_type():
    spec = load(
        "viga_custom", "search.model.dropout={low: 0, high: 0.5}", "search.train.weight_decay={low: 0, high: 1}"
    )
    assert isinstance(spec.search["train.weight_decay"].low, float)


def test_a_grid_is_variants_times_axes_on_any_base(tmp_path):
    variants = {"no": {}, "deep": {"model": {"video_blocks": 2}}}
    path = write_spec(tmp_path, extends="vlgnet_tacos", variants=variants, grid={"train.lr": [1e-3, 1e-4]})
    spec = load(path, base="vlgnet_custom")
    assert list(spec.cells()) == ["no lr=0.001", "deep lr=0.001", "no lr=0.0001", "deep lr=0.0001"]
    assert (spec.data["name"], spec.baseline, spec.search) == ("custom", "no lr=0.001", {})


def test_a_spec_as_windows_saves_it(tmp_path):
    text = shipped_specs()["vlgnet_custom"].read_text()
    (tmp_path / "mine.yaml").write_text("\n" + text.replace("\n", "  \n\n"), "utf-8-sig", newline="\r\n")
    assert load(tmp_path / "mine.yaml") == load("vlgnet_custom")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.batchsize=3", "Did you mean train.batch_size?"),
        ("model.video_block=3", "Did you mean model.video_blocks?"),
        ("lr=3", "Did you mean train.lr?"),
        ("Train.lr=3", "Did you mean train.lr?"),
        ("trails=3", "Did you mean trials?"),
        ("train.lr", "Write key=value"),
        ("train.lr=fast", "train.lr: Input should be a valid number"),
        ("train.lr=.nan", "finite"),
        ("train.epochs=0", "train.epochs"),
        ("train.epochs=yes", "expected a number"),
        ("model.name=vlgnett", "Did you mean vlgnet?"),
        ("model.name=nowhere:Model", "cannot import nowhere"),
        ("data.name=taco", "Did you mean tacos?"),
        ("data.supervision=glance", "full or relaxed"),
        ("data.protocol=official", "scored by recall"),
        ("model.iou_low=0.9", "must be below iou_high"),
        ("objective=loss", "cannot rank"),
        ("objective=R1_IoU0,4", "Did you mean R1_IoU0."),
        ("objective=R1_IoU50", "an IoU above 0 and up to 1"),
        ("search.train.lrr=[1]", "Did you mean train.lr?"),
        ("search.train.lr={low: 1, hi: 2}", "Did you mean search.train.lr.high?"),
        ("search.train.lr={low: 2, high: 1}", "must be below high"),
        ("search.train.lr={low: 0, high: 1, log: true}", "low above 0"),
        ("search.train.batch_size=[]", "at least 1"),
        ("search.train.batch_size=[16, 0]", "train.batch_size"),
        ("search.model.nms=[0.1]", "under `decode`"),
        ("search.model.pooling={low: 1, high: 2}", "model.pooling"),
        ("search.model.iou_low={low: 0, high: 0.5, when: {model.iou_high: 1}}", "depend on one another"),
        ("decode.model.sigma=[1]", "not a decoding setting"),
        ("grid.data.name=[tacos, didemo]", "same queries"),
        ("resources.gpus=2", "resources.gpus"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(override, message, capsys):
    printed = call(capsys, "sweep", "vlgnet_tacos", override, "--dry-run", code=2)
    assert message in printed.err and len(printed.err.splitlines()) <= 4


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
HUGE_GRID = yaml.safe_dump(
    {"extends": "viga_custom", "grid": {f"train.{k}": list(range(1, 500)) for k in ("lr", "epochs", "patience")}}
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a mapping"),
        ("extends: spec", "in a circle"),
        ("extends: viga_custm", "Did you mean viga_custom?"),
        ("extends: viga_custom\ntrain: {lr: 1}\ntrain: {lr: 2}", "line 3: train is given twice"),
        ("model:\n\tname: viga", "line 2.*not tabs"),
        ("model: !!python/object/apply:os.getcwd []", "constructor"),
        ("model: viga", "data.name is missing"),
        ("extends: viga_custom\nsearch: [1]", "search must be a mapping"),
        pytest.param(BOMB, "limit", id="aliases"),
        pytest.param("#" * 300_000, "limit", id="large"),
        pytest.param("[" * 5000, "not usable", id="deep"),
        pytest.param(HUGE_GRID, "limit", id="cells"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load(tmp_path / "spec.yaml")


def test_hours_cap_the_trials_and_do_not_replace_them():
    assert (load("vlgnet_tacos", "hours=2").trials, load("vlgnet_tacos", "hours=2").hours) == (
        load("vlgnet_tacos").trials,
        2,
    )


def test_the_demo_shrinks_only_what_the_user_has_not_set(tmp_path):
    own = {"model": {"snippets": 12}, "train": {"epochs": 7}, "search": {"train.batch_size": [3, 5]}, "trials": 9}
    spec, plain = (
        load(name, demo=True) for name in (write_spec(tmp_path, extends="spotter_tacos", **own), "spotter_tacos")
    )
    assert (spec.model["snippets"], spec.train["epochs"], spec.trials) == (12, 7, 9)
    assert spec.search["train.batch_size"].choices == [3, 5]
    assert spec.model["hidden_size"] == plain.model["hidden_size"] < load("spotter_tacos").model["hidden_size"]


@pytest.mark.parametrize("own", [{"trials": 5}, {"search": {"train.lr": [0.1, 0.2]}}])
def test_a_command_that_does_not_search_refuses_the_keys_of_a_search(tmp_path, capsys, own):
    grid = write_spec(tmp_path, extends="spotter_tacos", variants={"a": {}}, **own)
    assert f"so {min(own)} would have no effect" in call(capsys, "ablate", grid, "--dry-run", code=2).err
    assert "so trials would have no effect" in call(capsys, "train", "spotter_tacos", "trials=5", code=2).err

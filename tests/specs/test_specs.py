import pytest
from support import call, write_spec

from momentbench.harness.records.legacy.launches import unrecorded_defaults
from momentbench.harness.specs.files import shipped_specs
from momentbench.harness.specs.loading import load_request, load_spec, parse_overrides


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
    assert load(tmp_path / "copy.yaml") == load(name)


def test_a_subclass_of_one_of_our_models_keeps_the_defaults_that_its_sweep_began_with(tmp_path):
    (tmp_path / "toy.py").write_text("from momentbench.models.spotter.model import Spotter\nclass Toy(Spotter): pass")
    path, defaults = str(write_spec(tmp_path, model="toy:Toy", data="custom")), unrecorded_defaults()
    for _ in range(2):
        spec, request = load_request(path, {}, False, None, defaults)
        defaults = request.defaults
        assert spec.model["glance_length"] == 0.06
    assert load(path).model["glance_length"] is None

import pytest
from support import outcomes, rows_of, run_inline, summary, toy_spec, write_spec

from momentbench import UserError
from momentbench.harness.api.launch import order_for
from momentbench.harness.inputs.demo import generate
from momentbench.harness.options.launches import AblateOptions, SweepOptions
from momentbench.harness.specs.loading import load_spec

VARIANTS = {"base": {}, "same": {"train.lr": 0.03}, "narrow": {"model.width": 0.02}, "blind": {"data.blind": True}}


def verdicts(folder):
    table = summary(folder)
    return {row[0]: row[table.header.index("verdict")] for row in table.rows}


def test_cells_share_seeds_and_trainings_and_only_what_is_new_runs(tmp_path):
    spec = toy_spec(tmp_path, variants=VARIANTS)
    folder = run_inline(spec, tmp_path, {"seeds": 2})
    assert [(trial.params, trial.seed) for trial in folder.trials()] == [
        ({}, 1),
        ({}, 2),
        ({"data.blind": True}, 1),
        ({"data.blind": True}, 2),
    ]
    assert verdicts(folder)["narrow"] == "too few seeds to tell"
    assert not list(folder.path.rglob("test-*")) and not any(row["test"] for row in rows_of(folder))

    written = outcomes(folder)
    run_inline(spec, tmp_path, {"variants.broken": {"model.fault": "nan"}}, test=True)
    assert written.items() < outcomes(folder).items() and len(outcomes(folder)) == 9
    expected = {"base": "baseline", "same": "includes zero", "narrow": "worse", "blind": "worse", "broken": "failed"}
    assert verdicts(folder) == expected
    base, _, narrow, *_ = rows_of(folder)
    assert narrow["difference"]["test"]["mIoU"]["mean"] == pytest.approx(
        narrow["test"]["mIoU"]["mean"] - base["test"]["mIoU"]["mean"]
    )
    assert base["parameters"] == 16 * 16 + 16

    with pytest.raises(UserError, match="cell narrow"):
        run_inline(spec, tmp_path, {"variants.broken": {"model.fault": "nan"}, "variants.narrow": {"model.width": 0.5}})


def test_cells_may_differ_in_model_and_supervision(tmp_path):
    variants = {"toy": {}, "relaxed": {"data.supervision": "relaxed"}, "prior": {"model.name": "prior"}}
    rows = rows_of(run_inline(toy_spec(tmp_path, variants=variants), tmp_path, {"seeds": 1}))
    assert [(row["model"], row["supervision"]) for row in rows[:3]] == [
        ("toy:Toy", "full"),
        ("toy:Toy", "relaxed"),
        ("prior", "full"),
    ]


def test_each_model_in_a_grid_gets_its_own_defaults(tmp_path):
    variants = {"spotter": {}, "viga": {"model.name": "viga"}, "slow": {"model.name": "viga", "train.lr": 2e-3}}
    path = write_spec(tmp_path, model="spotter", data="custom", train={"batch_size": 8}, variants=variants)
    for demo in (False, True):
        spec = load_spec(str(path), {"train.epochs": 3}, demo)
        alone = write_spec(tmp_path, "alone", model="viga", data="custom", train={"batch_size": 8})
        expected = load_spec(str(alone), {"train.epochs": 3}, demo).recipe()
        assert spec.resolved(variants["viga"]) | {"data.protocol": "recall"} == expected
        assert spec.train["lr"] == spec.separate(variants["slow"])[0]["train.lr"] == 2e-3
    assert (expected["train.schedule"], expected["data.supervision"], expected["train.epochs"]) == (
        "plateau",
        "glance",
        3,
    )


def test_a_winners_defaults_stay_with_its_own_model(finished, tmp_path):
    grid = write_spec(tmp_path, grid={"model.name": ["vlgnet", "spotter"]})
    spec = order_for(AblateOptions(spec=grid, results=finished, winner="vlgnet_tacos_demo")).spec
    own, other = (spec.run_config(cell).train for cell in spec.cells().values())
    assert (own.schedule, other.schedule, other.optimizer, other.epochs) == ("step", "cosine", "adamw", 4)


def test_a_grid_starts_from_a_sweeps_winner(finished):
    launch = order_for(AblateOptions(spec="vlgnet_edges", results=finished, winner="vlgnet_tacos_demo"))
    sweep = order_for(SweepOptions(spec="vlgnet_tacos", overrides={"train.epochs": 4}, results=finished, demo=True))
    assert launch.spec.recipe() == sweep.spec.resolved(rows_of(sweep.folder)[0]["settings"])
    assert (launch.folder.name, launch.options.demo, len(launch.spec.cells())) == (
        "vlgnet_edges_vlgnet_tacos_demo",
        True,
        4,
    )


def test_published_figures_stand_only_beside_the_papers_own_data(tmp_path):
    generate("activitynet", tmp_path / "data", {"train": 4, "val": 2, "test": 2})
    overrides = {"seeds": 1, "train.epochs": 1}
    real = summary(run_inline("viga_qag", tmp_path, overrides, data=tmp_path / "data"))
    assert [row[real.header.index("published")] for row in real.rows] == ["40.12", "37.96"]
    assert "published" not in summary(run_inline("viga_qag", tmp_path, overrides, "demo")).header

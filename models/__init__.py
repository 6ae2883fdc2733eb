"""Grounding models in plain PyTorch. Nothing here imports the harness, Ray or MLflow."""

# The name a spec uses, and the class as `module:Class` relative to this package.
BUILT_IN = {
    "vlgnet": ".vlgnet.model:VLGNet",
    "vlgnet_plus": ".vlgnet.plus:VLGNetPlus",
    "viga": ".viga.model:ViGA",
    "spotter": ".spotter.model:Spotter",
    "moment_detr": ".moment_detr.model:MomentDETR",
    "qd_detr": ".qd_detr.model:QDDETR",
    "tan2d": ".tan2d.model:TAN2D",
    "vslnet": ".vslnet.model:VSLNet",
    "snag": ".snag.model:SnAG",
    "prior": ".prior:Prior",
}

# A stored sweep knows a built-in model by its version. Code may move or get faster under one version. A change in
# what the model computes raises the version, and keeps the old behaviour behind a setting.
# By model and version: the values of that version's new settings under which it computes what the one before did.
AS_BEFORE: dict[str, dict[int, dict[str, object]]] = {
    "spotter": {
        2: {"match": "learned", "all_windows": False, "noise_kind": "normal", "own_rate": False},
        3: {"hedge": False},
    },
}
VERSIONS = {name: max(AS_BEFORE.get(name, [1])) for name in BUILT_IN}


def migrated(name: str, version: int, settings: dict[str, object]) -> dict[str, object]:
    """Settings that were stored under `version`, completed so that today's model computes the same."""
    for later, as_before in AS_BEFORE.get(name, {}).items():
        if later > version:
            settings = as_before | settings
    return settings

"""Grounding models in plain PyTorch. Nothing here imports the harness, Ray or MLflow."""

# The name a spec uses, and the class as `module:Class` relative to this package.
BUILT_IN = {
    "vlgnet": ".vlgnet.model:VLGNet",
    "vlgnet_plus": ".vlgnet.plus:VLGNetPlus",
    "viga": ".viga.model:ViGA",
    "spotter": ".spotter.model:Spotter",
    "prior": ".prior:Prior",
}

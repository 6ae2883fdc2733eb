# Shipped as qd_detr_charades
# The authors released no recipe for Charades-STA, so this is their QVHighlights one. It has not been run on these features.
extends: moment_detr_charades
model: {name: qd_detr}
search:
  model.cross_layers: {low: 1, high: 3}

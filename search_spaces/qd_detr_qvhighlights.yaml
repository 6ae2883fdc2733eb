# Shipped as qd_detr_qvhighlights
# QD-DETR on QVHighlights, from the authors' recipe.
extends: moment_detr_qvhighlights
model: {name: qd_detr}
search:
  model.cross_layers: {low: 1, high: 3}

# Shipped as qd_detr_custom
# A CPU-sized QD-DETR for your own folder: --data DIR.
extends: moment_detr_custom
model: {name: qd_detr, cross_layers: 1, encoder_layers: 1, saliency_weight: 16}
train: {queries_per_video: 4, lr: 1e-3, epochs: 60}
search:
  model.cross_layers: [1, 2]
  model.saliency_weight: {low: 1, high: 32, log: true}

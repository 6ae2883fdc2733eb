# Shipped as tan2d_custom
# A CPU-sized 2D-TAN for your own folder: --data DIR.
model:
  name: tan2d
  input_length: 128
  input_scaling: unit_variance
  snippets: 64
  candidate_counts: [8, 4, 4]
  hidden_size: 32
  lstm_layers: 1
  map_layers: 2
data: {name: custom}
train: {batch_size: 16, queries_per_video: 4, lr: 5e-3, epochs: 20, schedule: cosine}
search:
  train.lr: {low: 1e-3, high: 2e-2, log: true}
  train.batch_size: [8, 16, 32]
  model.hidden_size: [32, 64]
  model.map_layers: [1, 2, 3]
  model.iou_low: {low: 0.1, high: 0.5}
  model.iou_high: {above: model.iou_low, high: 1.0}
decode:
  model.nms: [0.3, 0.4, 0.5, 0.6]
budget: 12x

# Shipped as tan2d_tacos
# 2D-TAN (Pool) on TACoS, from the authors' recipe. For their Conv variant, set model.cells=conv model.nms=0.5.
model:
  name: tan2d
  snippets: 128
  candidate_counts: [16, 8, 8, 8]
  hidden_size: 512
  lstm_size: 512
  map_layers: 8
  kernel: 5
  iou_low: 0.3
  iou_high: 0.7
  nms: 0.4
data: {name: tacos}
train: {batch_size: 32, lr: 1e-4, epochs: 100}
objective: [R1_IoU0.3, R1_IoU0.5]
search:
  train.queries_per_video: [4]  # Cheaper, and as accurate. The recipe keeps the authors' independent batches.
  train.lr: {low: 3e-5, high: 1e-3, log: true}
  model.cells: [pool, conv]
  model.map_layers: [2, 4, 8]
  model.iou_low: {low: 0.2, high: 0.7}
  model.iou_high: {above: model.iou_low, high: 1.0}
decode:
  model.nms: [0.3, 0.4, 0.45, 0.5, 0.6]
trials: 30

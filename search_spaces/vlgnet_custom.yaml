# Shipped as vlgnet_custom
# A CPU-sized VLG-Net for your own folder: --data DIR.
model:
  name: vlgnet
  input_length: 128
  input_scaling: unit_variance
  hidden_size: 64
  lstm_size: 64
  scorer_size: 64
  video_blocks: 1
  lstm_layers: 1
  syntax_layers: 1
  video_groups: 8
  matching_groups: 8
  candidate_counts: [7, 4, 4]
  iou_low: 0.3
  iou_high: 0.7
data: {name: custom}
train: {batch_size: 16, queries_per_video: 4, lr: 3e-3, epochs: 30, step_epochs: 24}
search:
  train.batch_size: [8, 16, 32]
  train.lr: {low: 1e-3, high: 6e-3, log: true}
  model.video_blocks: {low: 1, high: 3}
  model.iou_low: {low: 0.1, high: 0.6}
  model.iou_high: {above: model.iou_low, high: 1.0}
  model.true_neighbours: [false, true]
  model.tied_blocks: [true, false]
decode:
  model.nms: [0.2, 0.3, 0.4, 0.5, 0.6]
trials: 14

# Shipped as vlgnet_activitynet
# The authors' ActivityNet Captions recipe. Their code has 4 LSTM layers; the paper says 3.
extends: vlgnet_tacos
data: {name: activitynet}
model:
  pool_kernel: 4
  pool_stride: 4
  input_position: true
  video_blocks: 1
  video_neighbours: 9
  lstm_layers: 4
  syntax_layers: 4
  matching_neighbours: 7
  matching_groups: 4
  matching_group_width: 32
  candidate_counts: [15, 8, 8]
  video_dropout: 0
  lstm_dropout: 0
  query_dropout: 0
  scorer_dropout: 0
  iou_low: 0.7
  iou_high: 0.71
  nms: 0.5
train: {lr: 2e-4, step_epochs: 10, decay: 0.5}
objective: [R1_IoU0.5, R1_IoU0.7]

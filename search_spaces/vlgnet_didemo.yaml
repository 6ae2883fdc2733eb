# Shipped as vlgnet_didemo
# The authors' DiDeMo recipe, under the paper's protocol; data.protocol=official is DiDeMo's own.
# Their code has one layer of each kind; the paper says 2 GCNeXt, 3 LSTM and 4 SyntacGCN.
extends: vlgnet_tacos
data: {name: didemo}
model:
  input_length: 150
  pool_kernel: 7
  pool_stride: 3
  hidden_size: 256
  video_blocks: 1
  video_neighbours: 7
  lstm_layers: 1
  syntax_layers: 1
  candidate_counts: [9, 4]
  scorer_layers: 2
  video_dropout: 0
  lstm_dropout: 0
  syntax_dropout: 0.1
  scorer_dropout: 0
  iou_low: 0.69
  iou_high: 1.0
  nms: 0.5
train: {batch_size: 64, lr: 5e-4, epochs: 40, step_epochs: 10}
objective: []  # The protocol's default.

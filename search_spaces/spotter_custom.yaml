# Shipped as spotter_custom
# A CPU-sized Spotter for your own folder: --data DIR.
extends: spotter_tacos
model: {snippets: 128, hidden_size: 128, head_size: 32, head_layers: 5}
data: {name: custom}
train: {epochs: 45, lr: 2.5e-3}
objective: [R1_IoU0.5, mIoU]
search:
  train.lr: {low: 8e-4, high: 6e-3, log: true}
  train.batch_size: [16, 32]
  model.snippets: [64, 96, 128]
  model.frames_per_snippet: [2, 4]
  model.video_layers: {low: 0, high: 2}
  model.dropout: {low: 0, high: 0.2}
budget: 12x

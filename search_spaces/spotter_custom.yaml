# A CPU-sized Spotter for your own folder: --data DIR.
extends: spotter_tacos
model: {snippets: 128, hidden_size: 128, head_size: 32, head_layers: 5}
data: {name: custom}
train: {epochs: 16, lr: 3e-3}
objective: [R1_IoU0.5, mIoU]
search:
  train.lr: {low: 5e-4, high: 1e-2, log: true}
  train.batch_size: [16, 32]
  model.input_dropout: {low: 0, high: 0.3}
trials: 20

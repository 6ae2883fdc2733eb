# Shipped as vslnet_custom
# A CPU-sized VSLNet for your own folder: --data DIR.
model: {name: vslnet, input_length: 96, input_scaling: unit_variance, hidden_size: 64, heads: 4, letter_size: 16}
data: {name: custom}
train: {batch_size: 16, queries_per_video: 4, lr: 2e-3, epochs: 30}
search:
  train.lr: {low: 5e-4, high: 6e-3, log: true}
  train.batch_size: [16, 32]
  train.epochs: [30, 60]
  train.queries_per_video: [4, 8]
  train.weight_decay: {low: 0.003, high: 0.3, log: true}
  model.input_length: [64, 96, 128]
  model.predictor: [rnn, transformer]
  model.dropout: {low: 0.05, high: 0.4}
  model.highlight_weight: {low: 1, high: 20, log: true}
budget: 12x

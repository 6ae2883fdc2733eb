# Shipped as snag_custom
# A CPU-sized SnAG for your own folder: --data DIR.
model:
  name: snag
  points: 128
  own_rate: false
  input_scaling: unit_variance
  hidden_size: 64
  text_size: 64
  text_blocks: 1
  levels: 6
  window: 5
  fusion_layers: 1
  head_layers: 1
  first_normaliser: 60
data: {name: custom}
train: {batch_size: 16, lr: 2e-3, epochs: 20, warmup_epochs: 1, schedule: cosine, average: 0.99}
search:
  train.lr: {low: 5e-4, high: 6e-3, log: true}
  train.weight_decay: {low: 0.003, high: 0.3, log: true}
  train.queries_per_video: [4, 8]
  model.points: [64, 128]
  model.dropout: {low: 0, high: 0.3}
  model.fusion: [affine, adaln]
decode:
  model.voting_overlap: [0.6, 0.75, 0.95]
budget: 12x

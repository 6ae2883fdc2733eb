# Shipped as spotter_tacos
# Spotter on TACoS. The recipe is a starting point: it has not been run on the benchmark's features.
model: {name: spotter, snippets: 256, head_layers: 6}
data: {name: tacos}
train: {batch_size: 32, epochs: 20}
search:
  train.lr: {low: 3e-4, high: 5e-3, log: true}
  train.batch_size: [16, 32, 64]
  train.weight_decay: {low: 0.003, high: 0.3, log: true}
  model.video_layers: {low: 0, high: 3}
  model.noise: {low: 0, high: 1.5}
  model.warp: {low: 0, high: 0.6}
  model.extent_weight: {low: 1, high: 10, log: true}
  model.dropout: {low: 0, high: 0.3}
decode:
  model.nms: [0.3, 0.5, 0.7]
  model.nms_sigma: [null, 0.2]
  model.voting_overlap: [0.5, 0.7, 0.9]
trials: 40

# Shipped as viga_custom
# A CPU-sized ViGA for your own folder: --data DIR. Glances are drawn where the files have none.
# σ and the learning rate are the paper's. On other data they are seldom right, so sweep it before you judge it.
model:
  name: viga
  input_length: 128
  hidden_size: 64
  heads: 4
  layers: 1
  clip_length: 4
  sigma: 1.0
  length_factors: [0.03, 0.05, 0.08, 0.1, 0.15]
data: {name: custom, supervision: glance}
train: {batch_size: 32, queries_per_video: 4, lr: 1e-4, epochs: 24}
objective: [mIoU]
search:
  model.sigma: {low: 0.02, high: 1.0, log: true}
  model.clip_length: [2, 4, 8]
  train.batch_size: [16, 32, 64]
  train.lr: {low: 1e-4, high: 1e-2, log: true}
budget: 12x

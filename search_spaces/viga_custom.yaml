# A CPU-sized ViGA for your own folder: --data DIR. Glances are drawn where the files have none.
model:
  name: viga
  input_length: 128
  hidden_size: 128
  layers: 1
  clip_length: 4
  sigma: 0.1
  length_factors: [0.03, 0.05, 0.08, 0.1, 0.15]
data: {name: custom, supervision: glance}
train: {batch_size: 32, lr: 1e-3, epochs: 15}
objective: [mIoU]
search:
  model.sigma: {low: 0.02, high: 1.0, log: true}
  model.clip_length: [2, 4, 8]
  train.batch_size: [16, 32, 64]
  train.lr: {low: 3e-4, high: 3e-3, log: true}
trials: 20

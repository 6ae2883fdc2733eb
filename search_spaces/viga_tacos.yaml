# Shipped as viga_tacos
# ViGA on TACoS, from the authors' recipe, which the model's defaults complete.
model: {name: viga, input_length: 512, clip_length: 32, sigma: 1.0}
data: {name: tacos, supervision: glance}
train: {batch_size: 128, lr: 1e-4, epochs: 80}
objective: [mIoU]
search:
  train.queries_per_video: [4]  # Cheaper, and as accurate. The recipe keeps the authors' independent batches.
  model.sigma: {low: 0.05, high: 2.0, log: true}
  model.clip_length: [8, 16, 32, 64]
  train.batch_size: [64, 128, 256]
  train.lr: {low: 3e-5, high: 5e-4, log: true}
trials: 40

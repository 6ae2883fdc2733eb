# Shipped as vslnet_charades
# VSLNet on Charades-STA, from the authors' recipe, which the model's defaults complete.
model: {name: vslnet}
data: {name: charades, features: i3d}
train: {batch_size: 16, lr: 1e-4, epochs: 100}
objective: [R1_IoU0.7]
search:
  train.queries_per_video: [4]  # Cheaper, and as accurate. The recipe keeps the authors' independent batches.
  train.lr: {low: 5e-5, high: 2e-3, log: true}
  train.batch_size: [16, 32, 64]
  model.predictor: [rnn, transformer]
  model.dropout: {low: 0.05, high: 0.4}
  model.highlight_weight: {low: 1, high: 10, log: true}
  model.extension: {low: 0, high: 0.3}
trials: 40

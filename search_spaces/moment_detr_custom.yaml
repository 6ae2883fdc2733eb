# Shipped as moment_detr_custom
# A CPU-sized Moment-DETR for your own folder: --data DIR.
model:
  name: moment_detr
  long_videos: average_longer
  hidden_size: 64
  heads: 4
  feed_forward_size: 128
  input_dropout: 0.2
  saliency_weight: 4
  round_to: null
data: {name: custom}
train: {batch_size: 16, queries_per_video: 4, lr: 1e-3, epochs: 40, schedule: cosine, warmup_steps: 50}
search:
  train.lr: {low: 3e-4, high: 3e-3, log: true}
  train.batch_size: [16, 32]
  train.weight_decay: {low: 1e-5, high: 0.3, log: true}
  model.encoder_layers: [1, 2]
  model.dropout: [0.0, 0.1]
  model.input_dropout: {low: 0, high: 0.5}
  model.saliency_weight: {low: 1, high: 16, log: true}
budget: 12x

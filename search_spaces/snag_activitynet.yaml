# Shipped as snag_activitynet
# The authors' ActivityNet Captions recipe. Their epoch draws two queries from each video, which makes 625 steps.
extends: snag_tacos
data: {name: activitynet, features: null, thin: 1}
model:
  points: 256
  own_rate: false
  hidden_size: 128
  levels: 7
  window: 5
  fusion: adaln
  box_weight: 2
  first_normaliser: 160
  text_lr: 0.1
train: {batch_size: 32, queries_per_video: 2, lr: 2e-3, steps_per_epoch: 625}
objective: [R1_IoU0.5, R1_IoU0.7]

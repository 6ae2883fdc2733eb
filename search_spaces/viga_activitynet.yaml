# Shipped as viga_activitynet
# The authors' ActivityNet Captions recipe.
extends: viga_tacos
data: {name: activitynet}
model:
  input_length: 256
  clip_length: 16
  sigma: 0.4
  length_factors: [0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0]
train: {batch_size: 256, epochs: 30}
search:
  model.clip_length: [4, 8, 16, 32]
  train.batch_size: [128, 256, 512]

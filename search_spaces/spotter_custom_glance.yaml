# Shipped as spotter_custom_glance
# The same from glances alone.
extends: spotter_custom
data: {supervision: glance}
train: {epochs: 30}
search:
  train.batch_size: null
  model.same_scene: {low: 0.8, high: 1.0}
budget: 16x

# The same from glances alone. The assumed length of a moment is then the setting that matters most.
extends: spotter_custom
data: {supervision: glance}
train: {epochs: 20}
search:
  model.glance_length: {low: 0.02, high: 0.5, log: true}
  train.batch_size: null
  train.weight_decay: null
  model.video_layers: null
  model.dropout: null
  model.warp: null

# Shipped as snag_charades_i3d
# The authors' Charades-STA recipe on I3D features, of RGB and flow.
extends: snag_charades
data: {features: i3d}
train: {weight_decay: 5e-4}
search:
  train.weight_decay: {low: 1e-4, high: 0.1, log: true}

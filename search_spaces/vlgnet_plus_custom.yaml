# Shipped as vlgnet_plus_custom
# The same recipe with our contrastive addition, and a wider search.
extends: vlgnet_custom
model: {name: vlgnet_plus}
search:
  train.batch_size: [8, 16]
  train.lr: {low: 1e-3, high: 5e-3, log: true}
  train.average: [0.98, 0.995]
  model.contrastive_weight: {low: 0.02, high: 0.4, log: true}
  model.video_blocks: [1, 2]
  model.scorer_layers: [1, 2]
  model.video_dropout: [0.0, 0.1]
  model.iou_low: {low: 0.1, high: 0.45}
  model.iou_high: {above: model.iou_low, high: 1.0}
  model.tied_blocks: null
budget: 18x

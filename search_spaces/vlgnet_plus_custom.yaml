# The same recipe with our contrastive addition, which learns faster and so gets wider ranges.
extends: vlgnet_custom
model: {name: vlgnet_plus}
search:
  train.lr: {low: 2e-3, high: 1.6e-2, log: true}
  train.average: [null, 0.98]
  model.contrastive_weight: {low: 0.03, high: 2.0, log: true}
  model.hidden_size: [64, 128]
  model.video_blocks: {low: 0, high: 2}
  model.iou_low: {low: 0.0, high: 0.4}
  model.iou_high: {above: model.iou_low, high: 0.9}
  model.true_neighbours: null
  model.tied_blocks: null
budget: 20x
pruner: {min_epochs: 10}

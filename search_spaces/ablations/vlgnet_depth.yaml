# Shipped as vlgnet_depth
# The number of GCNeXt blocks against the IoU thresholds of the loss.
extends: vlgnet_custom
variants:
  "0.3-0.7": {}
  "0.5-1.0": {model.iou_low: 0.5, model.iou_high: 1.0}
grid:
  model.video_blocks: [1, 3]

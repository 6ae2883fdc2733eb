# Shipped as tan2d_custom_relaxed
# The same from a random 3 s within each moment. Those overlap any candidate little, so the thresholds start lower.
extends: tan2d_custom
model: {iou_low: 0.0, iou_high: 0.3}
data: {supervision: relaxed}
search:
  model.iou_low: {low: 0.0, high: 0.3}

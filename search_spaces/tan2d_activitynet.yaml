# Shipped as tan2d_activitynet
# The authors' ActivityNet recipe.
extends: tan2d_tacos
model: {snippets: 64, candidate_counts: [16, 8, 8], map_layers: 4, kernel: 9, iou_low: 0.5, iou_high: 1.0, nms: 0.5}
data: {name: activitynet}
objective: [R1_IoU0.5, R1_IoU0.7]

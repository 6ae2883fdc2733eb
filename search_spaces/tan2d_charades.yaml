# Shipped as tan2d_charades
# The authors' Charades-STA recipe, on VGG features.
extends: tan2d_tacos
model: {snippets: 16, candidate_counts: [16], iou_low: 0.5, iou_high: 1.0, nms: 0.45}
data: {name: charades, features: vgg}
objective: [R1_IoU0.5, R1_IoU0.7]

# Shipped as vlgnet_charades
# The paper has no Charades-STA recipe. This one is the ActivityNet recipe, cut to 30-second videos.
extends: vlgnet_activitynet
data: {name: charades, features: vgg}
model: {input_length: 128, candidate_counts: [15, 8], input_position: false, iou_low: 0.5, iou_high: 1.0}
train: {epochs: 30}

# Shipped as viga_charades
# The authors' Charades-STA recipe, on C3D features.
extends: viga_activitynet
data: {name: charades, features: c3d}
model: {clip_length: 8, sigma: 0.3, length_factors: [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]}

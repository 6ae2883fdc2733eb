# Shipped as snag_charades
# The authors' Charades-STA recipe on C3D features.
extends: snag_tacos
data: {name: charades, features: c3d, thin: 1}
model: {points: 256, own_rate: false, stem_blocks: 1, levels: 6, window: 5, most_words: 16, reach: 8, first_normaliser: 400}
train: {batch_size: 32, lr: 5e-4, epochs: 16}
objective: [R1_IoU0.5, R1_IoU0.7]

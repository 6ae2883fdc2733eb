# Shipped as viga_charades_i3d
extends: viga_charades
data: {features: i3d}
model: {input_length: 128}
train: {batch_size: 512}

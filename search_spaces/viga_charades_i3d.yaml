extends: viga_charades
data: {features: i3d}
model: {input_length: 128}
train: {batch_size: 512}

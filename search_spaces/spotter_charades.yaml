# Shipped as spotter_charades
extends: spotter_tacos
data: {name: charades, features: i3d}
model: {snippets: 64, head_layers: 5}

# Shipped as spotter_didemo
extends: spotter_tacos
data: {name: didemo}
model: {snippets: 24, frames_per_snippet: 6, head_layers: 4}
train: {epochs: 10}

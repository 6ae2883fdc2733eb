# Shipped as spotter_qvhighlights
# On Moment-DETR's features. The recipe is a starting point: it has not been run on them.
extends: spotter_tacos
model: {snippets: 75, head_layers: 5}
data: {name: qvhighlights, features: [slowfast, clip], query_features: clip, stride: 2}

# The same search, with our contrastive addition.
extends: vlgnet_custom
model: {name: vlgnet_plus}
search:
  model.contrastive_weight: {low: 0.01, high: 0.5, log: true}

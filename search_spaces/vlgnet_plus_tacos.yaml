# Shipped as vlgnet_plus_tacos
# The same search, with our contrastive addition.
extends: vlgnet_tacos
model: {name: vlgnet_plus}
search:
  model.contrastive_weight: {low: 0.005, high: 0.5, log: true}

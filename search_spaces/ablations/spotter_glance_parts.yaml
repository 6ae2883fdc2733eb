# Shipped as spotter_glance_parts
# Inferred extents against one length for all moments.
extends: spotter_custom_glance
variants:
  inferred: {}
  one_length: {model.glance_length: 0.06}

# Shipped as grouping
# Independent batches against batches of four queries to a video. For another model, pass --base SPEC.
extends: vlgnet_tacos
grid:
  train.queries_per_video: [1, 4]

# Shipped as spotter_custom_long
# The same as spotter_custom, but its search may also train twice as long.
extends: spotter_custom
search:
  train.epochs: [45, 90]
  train.queries_per_video: [4, 8]

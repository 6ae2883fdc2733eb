# Shipped as vlgnet_fidelity
# The authors' code (the first cell) against the paper's reading (the last).
extends: vlgnet_tacos
grid:
  model.true_neighbours: [false, true]
  model.tied_blocks: [true, false]

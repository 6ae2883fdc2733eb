# Does SnAG's soft-NMS help Spotter? docs/results.md has the commands and the answer.
extends: spotter_custom
train: {epochs: 30}
grid:
  model.nms_sigma: [null, 0.05, 0.1, 0.2, 0.4, 0.9]

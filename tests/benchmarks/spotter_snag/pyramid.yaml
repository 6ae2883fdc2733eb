# Do SnAG's pyramid and its losses help Spotter? docs/results.md has the commands and the answer.
extends: spotter_custom
model: {name: "borrower:Borrower", hedge: false}
train: {epochs: 30}
grid:
  model.pyramid: [false, true]
  model.focal: [false, true]

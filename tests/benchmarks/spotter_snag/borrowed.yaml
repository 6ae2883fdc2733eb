# Which of SnAG's parts help Spotter? docs/results.md has the commands for three data sets, and their answer.
extends: spotter_custom
model: {name: "borrower:Borrower", hedge: false}
train: {epochs: 30}
grid:
  model.pyramid: [false, true]
  model.focal: [false, true]

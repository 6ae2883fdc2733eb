# Do SnAG's attention to words and its average of the weights help Spotter? docs/results.md has the commands and the answer.
extends: spotter_custom
model: {name: "borrower:Borrower", hedge: false}
train: {epochs: 30}
grid:
  model.fusion: [false, true]
  train.average: [null, 0.99]

# Shipped as snag_tacos
# SnAG on TACoS, from the authors' recipe, which the model's defaults complete. On other features, set data.thin=1.
model: {name: snag}
data: {name: tacos, features: snag, thin: 4}
if_present: {data.vectors: glove.6B.300d.txt}
objective: [R1_IoU0.3, R1_IoU0.5]
search:
  train.lr: {low: 1e-4, high: 3e-3, log: true}
  train.weight_decay: {low: 0.003, high: 0.3, log: true}
  model.dropout: {low: 0, high: 0.3}
  model.box_weight: {low: 0.5, high: 4, log: true}
  model.fusion: [affine, adaln]
decode:
  model.voting_overlap: [0.75, 0.85, 0.95]
pruner: {min_epochs: 5}  # That is when the warm-up ends.
trials: 30

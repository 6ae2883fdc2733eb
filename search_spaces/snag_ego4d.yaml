# Shipped as snag_ego4d
# The authors' Ego4D-NLQ recipe on SlowFast and BERT features.
# On validation, the README of fmu2/snag_release gives 9.75 and 6.40 for R1_IoU0.3 and R1_IoU0.5.
extends: snag_tacos
data: {name: ego4d_nlq, features: slowfast, query_features: bert, thin: 1}
if_present: {}
model:
  least_crop: 1
  clip_rows: 2
  hidden_size: 512
  text_blocks: 1
  most_words: 24
  fusion: adaln
  box_loss: iou
  first_normaliser: 10
train: {batch_size: 2, queries_per_video: 2, lr: 1e-4, epochs: 10}
search:
  train.lr: {low: 3e-5, high: 5e-4, log: true}

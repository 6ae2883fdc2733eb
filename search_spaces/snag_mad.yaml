# Shipped as snag_mad
# The authors' MAD recipe on CLIP's features of video and text.
extends: snag_tacos
data: {name: mad, features: clip, query_features: clip, thin: 1}
if_present: {}
model:
  points: 4096
  stem_stride: 2
  hidden_size: 512
  levels: 9
  window: 17
  video_positions: false
  text: pooled
  text_size: 512
  most_words: 75
  fusion: adaln
  first_normaliser: 250
  candidates: 200
train: {batch_size: 32, queries_per_video: 16, lr: 1e-4, epochs: 8, eval_batch_size: 4}
objective: [R1_IoU0.1, R1_IoU0.3, R1_IoU0.5]
search:
  train.lr: {low: 3e-5, high: 5e-4, log: true}

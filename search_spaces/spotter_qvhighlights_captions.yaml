# Shipped as spotter_qvhighlights_captions
# A CPU-sized Spotter on QVHighlights' captions, which `extract` has encoded with the same model as the queries.
extends: spotter_custom
model: {snippets: 75, frames_per_snippet: 1}
data:
  name: qvhighlights
  features: captions
  text_encoder: sentence-transformers/all-MiniLM-L6-v2
  shared_space: true
train: {epochs: 15}
objective: [R1_IoU0.5, R1_IoU0.7, mAP]
search:
  model.head_size: [32, 64]
  model.snippets: null
  model.frames_per_snippet: null
  # These belong to the learned match, which adds little here.
  model.video_layers: null
  model.noise: null
  model.dropout: null
decode:
  model.snap: [false, true]

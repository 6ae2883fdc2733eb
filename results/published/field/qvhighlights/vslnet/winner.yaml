# The winner of field_vslnet_qvhighlights. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: vslnet
  input_length: 64
  input_scaling: unit_variance
  hidden_size: 64
  heads: 4
  dropout: 0.1682686151470989
  predictor: transformer
  letter_size: 16
  alphabet: null
  highlight_weight: 8.433414979626637
  extension: 0.1
  nms: 0.5
data:
  features: captions
  streams: []
  layout: frames_first
  stride: null
  query_features: null
  columns: {}
  fps: null
  name: qvhighlights
  vectors: null
  text_encoder: sentence-transformers/all-MiniLM-L6-v2
  shared_space: true
  tests: null
  folds: null
  protocol: qvhighlights
  supervision: full
  glance_seed: 0
  blind: false
  lengths: recorded
  extras: {}
  fraction: 1.0
  fraction_seed: 0
  also_train: []
train:
  epochs: 30
  steps_per_epoch: null
  batch_size: 16
  accumulate: 1
  queries_per_video: 4
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.004869309453894406
  weight_decay: 0.03611247932294387
  clip_norm: 1.0
  average: null
  schedule: linear
  warmup_steps: 0
  decay: 0.1
  step_epochs: 20
  patience: 3
  precision: auto
  compile: false
  cuda_graphs: false
objective:
- R1_IoU0.5
- R1_IoU0.7
- mAP
seed: 0
lineage:
- id: 9c6dee63ec98471186853648a146d6b9
  sweep: field_vslnet_qvhighlights
  cost:
    trials: 8
    epochs: 205
    device_seconds: 2318.7811180769963
    failed: 0
    tests: 1

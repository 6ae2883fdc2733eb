# The winner of field_vslnet_tacos. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: vslnet
  input_length: 128
  input_scaling: unit_variance
  hidden_size: 64
  heads: 4
  dropout: 0.1692175247150543
  predictor: transformer
  letter_size: 16
  alphabet: null
  highlight_weight: 3.723467091478975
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
  name: tacos
  vectors: null
  text_encoder: sentence-transformers/all-MiniLM-L6-v2
  shared_space: true
  tests: null
  folds: null
  protocol: recall
  supervision: full
  glance_seed: 0
  blind: false
  lengths: recorded
  extras: {}
  fraction: 1.0
  fraction_seed: 0
  also_train: []
train:
  epochs: 8
  steps_per_epoch: null
  batch_size: 16
  accumulate: 1
  queries_per_video: 8
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.002399328746370847
  weight_decay: 0.014020240274182444
  clip_norm: 1.0
  average: null
  schedule: linear
  warmup_steps: 0
  decay: 0.1
  step_epochs: 7
  patience: 3
  precision: auto
  compile: false
  cuda_graphs: false
objective:
- R1_IoU0.5
- mIoU
seed: 0
lineage:
- id: 62ddd13755a94d8d96d335f182b3088d
  sweep: field_vslnet_tacos
  cost:
    trials: 9
    epochs: 61
    device_seconds: 3253.041848750002
    failed: 0
    tests: 1

# The winner of field_vslnet_captaincook. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: vslnet
  input_length: 96
  input_scaling: unit_variance
  hidden_size: 64
  heads: 4
  dropout: 0.14761135089420085
  predictor: transformer
  letter_size: 16
  alphabet: null
  highlight_weight: 6.893509913871728
  extension: 0.1
  nms: 0.5
data:
  features: null
  streams: []
  layout: frames_first
  stride: null
  query_features: null
  columns: {}
  fps: null
  name: custom
  vectors: null
  text_encoder: null
  shared_space: null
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
  epochs: 60
  steps_per_epoch: null
  batch_size: 16
  accumulate: 1
  queries_per_video: 8
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.0018931425934588621
  weight_decay: 0.07558255593186419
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
- mIoU
seed: 0
lineage:
- id: 4a59c974df174c86a660ddbca444a223
  sweep: field_vslnet_captaincook
  cost:
    trials: 7
    epochs: 404
    device_seconds: 2717.3865320199984
    failed: 0
    tests: 1

# The winner of field_viga_captaincook. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: viga
  input_length: 128
  input_scaling: none
  hidden_size: 64
  heads: 4
  layers: 1
  dropout: 0.1
  sigma: 0.14698820228393022
  clip_length: 8
  clip_stride: null
  temperature: 0.07
  nce: gaussian
  qag_kl: true
  inference: attention
  length_factors:
  - 0.01
  - 0.02
  - 0.03
  - 0.05
  - 0.08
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
  supervision: glance
  glance_seed: 0
  blind: false
  lengths: recorded
  extras: {}
  fraction: 1.0
  fraction_seed: 0
  also_train: []
train:
  epochs: 24
  steps_per_epoch: null
  batch_size: 16
  accumulate: 1
  queries_per_video: 4
  drop_last: true
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.0011036107259424434
  weight_decay: 0.01
  clip_norm: 1.0
  average: null
  schedule: plateau
  warmup_steps: 0
  decay: 0.5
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
- id: 8080578bce5b4dd7b5d3eb683f688bdb
  sweep: field_viga_captaincook
  cost:
    trials: 19
    epochs: 549
    device_seconds: 1724.5052628630147
    failed: 0
    tests: 2

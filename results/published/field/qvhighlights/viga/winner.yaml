# The winner of field_viga_qvhighlights. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: viga
  input_length: 128
  input_scaling: none
  hidden_size: 64
  heads: 4
  layers: 1
  dropout: 0.1
  sigma: 0.10299623388007978
  clip_length: 8
  clip_stride: null
  temperature: 0.07
  nce: gaussian
  qag_kl: true
  inference: attention
  length_factors:
  - 0.03
  - 0.05
  - 0.08
  - 0.1
  - 0.15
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
  batch_size: 64
  accumulate: 1
  queries_per_video: 4
  drop_last: true
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.0019713934256520333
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
- R1_IoU0.7
- mAP
seed: 0
lineage:
- id: 5838f4ebe4c34e67993249b5d598c3df
  sweep: field_viga_qvhighlights
  cost:
    trials: 8
    epochs: 157
    device_seconds: 2148.193607155018
    failed: 0
    tests: 1

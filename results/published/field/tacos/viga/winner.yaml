# The winner of field_viga_tacos. Run it with `train` or `sweep`, and --data and the data set's folder.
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
  - 0.01
  - 0.02
  - 0.03
  - 0.05
  - 0.08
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
  supervision: glance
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
  batch_size: 64
  accumulate: 1
  queries_per_video: 8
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
- id: c69d8654f4364b65ac77de1de3dd82c7
  sweep: field_viga_tacos
  cost:
    trials: 6
    epochs: 57
    device_seconds: 2101.3658600769995
    failed: 0
    tests: 1

# The winner of field_tan2d_tacos. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: tan2d
  input_length: 128
  input_scaling: unit_variance
  snippets: 64
  candidate_counts:
  - 8
  - 4
  - 4
  cells: pool
  hidden_size: 64
  lstm_size: 64
  lstm_layers: 1
  map_layers: 2
  kernel: 3
  iou_low: 0.21269767194986344
  iou_high: 0.716618439337437
  nms: 0.3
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
  batch_size: 32
  accumulate: 1
  queries_per_video: 8
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adam
  lr: 0.003508104648457647
  weight_decay: 0.0
  clip_norm: 10.0
  average: null
  schedule: cosine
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
- id: c3765185ac8642de9737049c837a363d
  sweep: field_tan2d_tacos
  cost:
    trials: 2
    epochs: 40
    device_seconds: 9382.801256514953
    failed: 0
    tests: 1

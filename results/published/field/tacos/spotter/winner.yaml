# The winner of field_spotter_tacos. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: spotter
  snippets: 128
  frames_per_snippet: 4
  own_rate: false
  hidden_size: 128
  curves: 4
  video_layers: 1
  head_size: 32
  head_layers: 5
  match: auto
  hedge: true
  all_windows: true
  absent: false
  novelty: true
  position_prior: true
  head_features: true
  noise: 0.7352076426229499
  noise_kind: uniform
  warp: 0.33037466322484976
  extent_weight: 2.385087472325488
  dropout: 0.07984760687404865
  glance_length: null
  same_scene: 0.9
  nms: 0.5
  voting: true
  voting_overlap: 0.5
  snap: false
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
  optimizer: adamw
  lr: 0.0019260451213976247
  weight_decay: 0.03591726351956414
  clip_norm: 1.0
  average: null
  schedule: cosine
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
- id: fbaf2bd63f884c6f8011c104e1a03b36
  sweep: field_spotter_tacos
  cost:
    trials: 6
    epochs: 50
    device_seconds: 3144.555396971997
    failed: 0
    tests: 1

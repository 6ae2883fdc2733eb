# The winner of field_spotter_glance_tacos. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: spotter
  snippets: 96
  frames_per_snippet: 2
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
  noise: 0.8814053256103767
  noise_kind: uniform
  warp: 0.44212676769390075
  extent_weight: 3.49520567330182
  dropout: 0.10418183405269373
  glance_length: null
  same_scene: 0.849083639418725
  nms: 0.3
  voting: true
  voting_overlap: 0.9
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
  batch_size: 32
  accumulate: 1
  queries_per_video: 8
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.0018615158487884562
  weight_decay: 0.10181722107941543
  clip_norm: 1.0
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
- id: 3bb60bc837c443c1a29c4f73dd4cbe5b
  sweep: field_spotter_glance_tacos
  cost:
    trials: 14
    epochs: 72
    device_seconds: 2074.4357033600127
    failed: 0
    tests: 1

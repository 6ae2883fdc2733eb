# The winner of field_spotter_glance_qvhighlights. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: spotter
  snippets: 75
  frames_per_snippet: 1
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
  noise: 0.7
  noise_kind: uniform
  warp: 0.3
  extent_weight: 2.0
  dropout: 0.1
  glance_length: null
  same_scene: 0.9
  nms: 0.7
  voting: true
  voting_overlap: 0.7
  snap: true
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
  epochs: 15
  steps_per_epoch: null
  batch_size: 32
  accumulate: 1
  queries_per_video: 4
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.0025
  weight_decay: 0.05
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
- R1_IoU0.7
- mAP
seed: 0
lineage:
- id: 64363a9e921d4509a01541baf0e79b78
  sweep: field_spotter_glance_qvhighlights
  cost:
    trials: 21
    epochs: 172
    device_seconds: 1651.6973852819988
    failed: 0
    tests: 1

# The winner of field_spotter_glance_captaincook. Run it with `train` or `sweep`, and --data and the data set's folder.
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
  noise: 0.683639865866429
  noise_kind: uniform
  warp: 0.5468131329837774
  extent_weight: 2.2906077320107703
  dropout: 0.09628622986481361
  glance_length: null
  same_scene: 0.9985745817112461
  nms: 0.5
  voting: true
  voting_overlap: 0.5
  snap: false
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
  epochs: 30
  steps_per_epoch: null
  batch_size: 32
  accumulate: 1
  queries_per_video: 4
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.0025207365723778023
  weight_decay: 0.12512696730522402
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
- id: ba293652822d4e01b239974f465b3a5a
  sweep: field_spotter_glance_captaincook
  cost:
    trials: 54
    epochs: 704
    device_seconds: 1377.1783319560013
    failed: 0
    tests: 1

# The winner of field_tan2d_relaxed_qvhighlights. Run it with `train` or `sweep`, and --data and the data set's folder.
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
  hidden_size: 32
  lstm_size: 64
  lstm_layers: 1
  map_layers: 1
  kernel: 3
  iou_low: 0.0
  iou_high: 0.02
  nms: 0.4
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
  supervision: relaxed
  glance_seed: 0
  blind: false
  lengths: recorded
  extras: {}
  fraction: 1.0
  fraction_seed: 0
  also_train: []
train:
  epochs: 20
  steps_per_epoch: null
  batch_size: 32
  accumulate: 1
  queries_per_video: 4
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adam
  lr: 0.02
  weight_decay: 0.0
  clip_norm: 10.0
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
- id: 65514f5b0bcd499aa9067fe94536f6cd
  sweep: field_tan2d_relaxed_qvhighlights
  cost:
    trials: 9
    epochs: 166
    device_seconds: 1665.7271447380008
    failed: 0
    tests: 1

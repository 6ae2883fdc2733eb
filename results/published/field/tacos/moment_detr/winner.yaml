# The winner of field_moment_detr_tacos. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: moment_detr
  input_length: 75
  long_videos: average_longer
  most_words: 32
  hidden_size: 64
  heads: 4
  feed_forward_size: 128
  encoder_layers: 1
  decoder_layers: 2
  slots: 10
  dropout: 0.1
  input_dropout: 0.15658775188132223
  l1_weight: 10.0
  giou_weight: 1.0
  class_weight: 4.0
  background_weight: 0.1
  saliency_weight: 10.29052524428392
  margin: 0.2
  round_to: null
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
  lr: 0.0007786289935013723
  weight_decay: 0.0011138018745250617
  clip_norm: 0.1
  average: null
  schedule: cosine
  warmup_steps: 50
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
- id: 240de23c28e341b6a2878c3a743cc058
  sweep: field_moment_detr_tacos
  cost:
    trials: 8
    epochs: 67
    device_seconds: 1743.3753383460717
    failed: 0
    tests: 1

# The winner of field_qd_detr_tacos. Run it with `train` or `sweep`, and --data and the data set's folder.
model:
  name: qd_detr
  input_length: 75
  long_videos: average_longer
  most_words: 32
  hidden_size: 64
  heads: 4
  feed_forward_size: 128
  encoder_layers: 1
  decoder_layers: 2
  slots: 10
  dropout: 0.0
  input_dropout: 0.1
  l1_weight: 10.0
  giou_weight: 1.0
  class_weight: 4.0
  background_weight: 0.1
  saliency_weight: 16.0
  margin: 0.2
  round_to: null
  cross_layers: 1
  temperature: 0.5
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
  batch_size: 16
  accumulate: 1
  queries_per_video: 8
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.001
  weight_decay: 0.0001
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
- id: 1835b01ac42f413c9309f87f2e96cc94
  sweep: field_qd_detr_tacos
  cost:
    trials: 8
    epochs: 58
    device_seconds: 2504.591329232935
    failed: 0
    tests: 1

# The winner of field_moment_detr_captaincook. Run it with `train` or `sweep`, and --data and the data set's folder.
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
  dropout: 0.0
  input_dropout: 0.1345278399244257
  l1_weight: 10.0
  giou_weight: 1.0
  class_weight: 4.0
  background_weight: 0.1
  saliency_weight: 13.807079479043692
  margin: 0.2
  round_to: null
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
  supervision: full
  glance_seed: 0
  blind: false
  lengths: recorded
  extras: {}
  fraction: 1.0
  fraction_seed: 0
  also_train: []
train:
  epochs: 80
  steps_per_epoch: null
  batch_size: 16
  accumulate: 1
  queries_per_video: 8
  drop_last: false
  eval_batch_size: 128
  init_from: null
  optimizer: adamw
  lr: 0.0009994069379553184
  weight_decay: 0.0019688962477631498
  clip_norm: 0.1
  average: null
  schedule: cosine
  warmup_steps: 50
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
- id: f3a2b54bf3f847cfb93b0586d7a2167e
  sweep: field_moment_detr_captaincook
  cost:
    trials: 9
    epochs: 660
    device_seconds: 1915.3457671399947
    failed: 0
    tests: 1

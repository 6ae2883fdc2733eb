# Shipped as spotter_parts
# Spotter without each of its parts.
extends: spotter_custom
train: {epochs: 30}
variants:
  whole: {}
  no_augmentation: {model.noise: 0, model.warp: 0}
  no_position_prior: {model.position_prior: false}
  no_novelty: {model.novelty: false}
  no_head_features: {model.head_features: false}
  no_voting: {model.voting: false}

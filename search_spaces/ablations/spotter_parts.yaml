# Spotter without each of its parts.
extends: spotter_custom
variants:
  whole: {}
  no_word_matching: {model.word_matching: false}
  no_position_prior: {model.position_prior: false}
  no_head_features: {model.head_features: false}
  no_sentence_loss: {model.sentence_weight: 0}
  no_centre_sampling: {model.centre_sampling: false}
  no_averaging: {train.average: null}
  no_voting: {model.voting: false}

# Shipped as snag_ego4d_egovlp
# The authors' Ego4D-NLQ recipe on EgoVLP's features of video and text.
extends: snag_ego4d
data: {features: egovlp, query_features: egovlp, thin: 2}
model: {hidden_size: 384, text: pooled, text_size: 768}
train: {epochs: 7}

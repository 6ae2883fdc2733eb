# Shipped as snag_ego4d_egovlp
# The authors' Ego4D-NLQ recipe on EgoVLP's features of video and text.
# On validation, the README of fmu2/snag_release gives 15.53 and 10.94 for R1_IoU0.3 and R1_IoU0.5.
extends: snag_ego4d
data: {features: egovlp, query_features: egovlp, thin: 2}
model: {hidden_size: 384, text: pooled, text_size: 768}
train: {epochs: 7}

# Shipped as vlgnet_fusion
# Table 5 of the VLG-Net paper: graph matching against simpler fusions.
extends: vlgnet_tacos
published: vlgnet_fusion
variants:
  VLG-Net: {}
  HM: {model.fusion: hadamard_moments}
  HS: {model.fusion: hadamard_snippets}
  CS: {model.fusion: concat_snippets}

# Shipped as vlgnet_context
# Table 5 of the VLG-Net paper: how each modality gets its context.
extends: vlgnet_tacos
published: vlgnet_context
variants:
  VLG-Net: {}
  NC: {model.context: none}
  GM: {model.context: global_moments}
  LM: {model.context: local_moments}
  GI: {model.context: global_input}
  T: {model.context: temporal}
  S: {model.context: semantic}

# Shipped as vlgnet_pooling
# Table 7 of the VLG-Net paper, and hidden_cross, a learnable mode that does see the query.
extends: vlgnet_tacos
published: vlgnet_pooling
variants:
  learnable_cross: {model.pooling: learnable_cross}
  learnable_self: {model.pooling: learnable_self}
  cross: {model.pooling: cross}
  hidden_cross: {model.pooling: hidden_cross}

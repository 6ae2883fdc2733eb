# Shipped as vlgnet_edges
# Table 6 of the VLG-Net paper: the matching graph without each kind of edge.
extends: vlgnet_tacos
published: vlgnet_edges
variants:
  all_edges: {}
  no_ordering: {model.ordering_edges: false}
  no_semantic: {model.semantic_edges: false}
  no_matching: {model.matching_edges: false}

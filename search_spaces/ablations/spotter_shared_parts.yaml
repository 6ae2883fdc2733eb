# Shipped as spotter_shared_parts
# What Spotter gains from a shared space, and from a query's further windows.
extends: spotter_qvhighlights_captions
model: {hedge: false}
variants:
  whole: {}
  learned_match: {model.match: learned}
  first_window: {model.all_windows: false}

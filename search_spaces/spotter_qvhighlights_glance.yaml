# Shipped as spotter_qvhighlights_glance
# QVHighlights' captions, from one glance for each query.
extends: spotter_qvhighlights_captions
data: {supervision: glance}

# Shipped as vslnet_tacos
# The same recipe on TACoS. The authors used I3D features, which you can give as data.features.
extends: vslnet_charades
data: {name: tacos, features: null}

# Shipped as vslnet_activitynet
# The authors' ActivityNet recipe. They used I3D features, which you can give as data.features.
extends: vslnet_tacos
model: {letter_size: 100}
data: {name: activitynet}

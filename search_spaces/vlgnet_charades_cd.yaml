# Shipped as vlgnet_charades_cd
extends: vlgnet_charades
data: {name: charades_cd, features: i3d}

# Shipped as viga_charades_cd
extends: viga_charades_i3d
data: {name: charades_cd}

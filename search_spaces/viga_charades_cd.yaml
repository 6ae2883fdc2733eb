extends: viga_charades_i3d
data: {name: charades_cd}

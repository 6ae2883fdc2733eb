# Shipped as spotter_charades_cd
# Charades-STA's queries, with one test split whose moments lie where training's do, and one whose moments do not.
extends: spotter_charades
data: {name: charades_cd}

# Shipped as viga_charades_vgg
extends: viga_charades
data: {features: vgg}

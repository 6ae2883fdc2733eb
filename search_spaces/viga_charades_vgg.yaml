extends: viga_charades
data: {features: vgg}

# Shipped as spotter_activitynet
extends: spotter_tacos
data: {name: activitynet}
model: {snippets: 128}
train: {epochs: 10}

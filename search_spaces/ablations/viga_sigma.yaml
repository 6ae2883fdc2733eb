# Shipped as viga_sigma
# After Figure 5 of the ViGA paper: the width of the Gaussian.
extends: viga_activitynet
grid:
  model.sigma: [0.05, 0.1, 0.2, 0.4, 0.8, 1.2]
baseline: sigma=0.4

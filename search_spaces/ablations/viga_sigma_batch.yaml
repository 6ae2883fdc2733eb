# Shipped as viga_sigma_batch
# The width of the Gaussian against the batch size, which is the number of negatives that ViGA's loss sees.
extends: viga_custom
train: {lr: 2e-3}
grid:
  model.sigma: [0.05, 0.2, 0.8]
  train.batch_size: [16, 64]

# Shipped as vlgnet_custom_long
# For a thousand queries or so, on which VLG-Net needs twice the epochs to take off. Larger groups pay for them.
extends: vlgnet_custom
train: {queries_per_video: 8, epochs: 60, step_epochs: 50}

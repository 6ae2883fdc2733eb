# Shipped as viga_inference
# Table 3 of the ViGA paper. The two cells share each seed's training.
extends: viga_activitynet
published: viga_inference
variants:
  attention: {model.inference: attention}
  sliding_window: {model.inference: sliding_window}

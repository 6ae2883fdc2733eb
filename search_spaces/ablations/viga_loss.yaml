# Shipped as viga_loss
# Table 1 of the ViGA paper. As in the authors' code, the other two losses go without QAG-KL.
extends: viga_activitynet
published: viga_loss
variants:
  GLS-NCE: {}
  Video-NCE: {model.nce: video}
  Clip-NCE: {model.nce: clip}

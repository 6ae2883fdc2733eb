# Shipped as viga_qag
# Table 2 of the ViGA paper.
extends: viga_activitynet
published: viga_qag
variants:
  with_QAG-KL: {}
  no_QAG-KL: {model.qag_kl: false}

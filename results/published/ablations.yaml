# The papers' ablations, by the name of the grid that repeats them. Test split, percentages.

vlgnet_context:
  source: VLG-Net paper, Table 5
  model: vlgnet
  dataset: tacos
  metrics: [R1_IoU0.5, R5_IoU0.5]
  rows:
    VLG-Net: [34.19, 56.56]
    NC: [25.37, 48.24]
    GM: [27.12, 48.56]
    LM: [26.82, 47.11]
    GI: [27.69, 49.39]
    T: [30.34, 51.84]
    S: [30.94, 53.14]

vlgnet_fusion:
  source: VLG-Net paper, Table 5
  model: vlgnet
  dataset: tacos
  metrics: [R1_IoU0.5, R5_IoU0.5]
  rows:
    VLG-Net: [34.19, 56.56]
    HM: [27.27, 49.99]
    HS: [27.54, 48.54]
    CS: [28.39, 51.31]

vlgnet_edges:
  source: VLG-Net paper, Table 6
  model: vlgnet
  dataset: tacos
  metrics: [R1_IoU0.5]
  rows:
    all_edges: [34.19]
    no_ordering: [32.04]
    no_semantic: [30.42]
    no_matching: [6.85]

vlgnet_pooling:
  source: VLG-Net paper, Table 7
  model: vlgnet
  dataset: tacos
  metrics: [R1_IoU0.5, R5_IoU0.5]
  rows:
    learnable_cross: [34.19, 56.56]
    learnable_self: [29.87, 50.24]
    cross: [16.62, 40.14]

viga_loss:
  source: ViGA paper, Table 1
  model: viga
  dataset: activitynet
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    GLS-NCE: [59.61, 35.79, 16.96, 40.12]
    Video-NCE: [35.58, 18.30, 8.54, 25.34]
    Clip-NCE: [16.72, 6.25, 2.02, 14.93]

viga_qag:
  source: ViGA paper, Table 2
  model: viga
  dataset: activitynet
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    with_QAG-KL: [59.61, 35.79, 16.96, 40.12]
    no_QAG-KL: [54.74, 34.26, 16.68, 37.96]

viga_inference:
  source: ViGA paper, Table 3
  model: viga
  dataset: activitynet
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    attention: [59.61, 35.79, 16.96, 40.12]
    sliding_window: [58.13, 31.23, 13.62, 38.24]

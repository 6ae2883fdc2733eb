# Charades-STA's test split, percentages. The tables of VLG-Net's and ViGA's papers have 2D-TAN's other rows, and VSLNet's.

- source: README of microsoft/VideoX, which corrects the 2D-TAN paper
  dataset: charades
  protocol: recall
  supervision: full
  features: vgg
  differs: GloVe vectors; the epoch was picked on the test split; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    2D-TAN (P): [40.94, 22.85]
    2D-TAN (C): [42.80, 23.25]

- source: Moment-DETR paper
  dataset: charades
  protocol: recall
  supervision: full
  features: unstated
  differs: its recipe was not released; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    Moment-DETR: [53.63, 31.37]

- source: QD-DETR paper
  dataset: charades
  protocol: recall
  supervision: full
  features: unstated
  differs: its recipe was not released; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    QD-DETR: [57.31, 32.55]

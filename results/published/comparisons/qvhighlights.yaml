# QVHighlights' test split, percentages. Results from captions have a data set of their own, and so a board.

- source: Moment-DETR paper, Table 3
  dataset: qvhighlights
  protocol: qvhighlights
  supervision: full
  features: slowfast+clip
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7, mAP, HL_mAP, HL_Hit1]
  rows:
    Moment-DETR: [52.89, 33.02, 30.73, 35.69, 55.60]

- source: QD-DETR paper
  dataset: qvhighlights
  protocol: qvhighlights
  supervision: full
  features: slowfast+clip
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7, mAP, HL_mAP, HL_Hit1]
  rows:
    QD-DETR: [62.40, 44.98, 39.86, 38.94, 62.40]

- source: YoucanBaby/VTG-GPT
  dataset: qvhighlights_captions
  protocol: qvhighlights
  supervision: none
  features: captions by MiniGPT-v2
  differs: no training; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7, mAP]
  rows:
    VTG-GPT: [53.81, 38.13, 30.50]

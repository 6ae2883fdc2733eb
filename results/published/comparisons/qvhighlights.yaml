# QVHighlights' test split, percentages. Results from captions have a data set of their own, and so a board.

- source: jayleicn/moment_detr
  dataset: qvhighlights
  protocol: qvhighlights
  supervision: full
  features: slowfast+clip
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    Moment-DETR: [52.89, 33.02]

- source: YoucanBaby/VTG-GPT
  dataset: qvhighlights_captions
  protocol: qvhighlights
  supervision: none
  features: captions by MiniGPT-v2
  differs: no training; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7, mAP]
  rows:
    VTG-GPT: [53.81, 38.13, 30.50]

# Later results, each from the source that it names. Test split, percentages.

- source: README of fmu2/snag_release
  dataset: tacos
  protocol: recall
  supervision: full
  features: c3d
  differs: a denser C3D extraction; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R5_IoU0.3, R5_IoU0.5]
  rows:
    SnAG: [55.51, 45.14, 81.58, 70.31]

- source: README of fmu2/snag_release
  dataset: activitynet
  protocol: recall
  supervision: full
  features: c3d
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7, R5_IoU0.5, R5_IoU0.7]
  rows:
    SnAG: [47.44, 29.89, 82.6, 63.29]

- source: README of fmu2/snag_release
  dataset: charades
  protocol: recall
  supervision: full
  features: c3d
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7, R5_IoU0.5, R5_IoU0.7]
  rows:
    SnAG: [51.75, 33.33, 90.83, 65.56]

- source: README of fmu2/snag_release
  dataset: charades
  protocol: recall
  supervision: full
  features: i3d
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7, R5_IoU0.5, R5_IoU0.7]
  rows:
    SnAG: [65.19, 46.32, 93.04, 73.12]

- source: README of fmu2/snag_release
  dataset: mad
  protocol: recall
  supervision: full
  features: clip
  differs: the README calls them ViT-L/14, though they have the size of ViT-B/32; no interval
  metrics: [R1_IoU0.1, R1_IoU0.3, R1_IoU0.5, R5_IoU0.1, R5_IoU0.3, R5_IoU0.5]
  rows:
    SnAG: [10.35, 8.51, 5.47, 24.4, 20.3, 13.41]

- source: README of microsoft/VideoX
  dataset: tacos
  protocol: recall
  supervision: full
  features: unstated
  differs: no interval
  metrics: [R1_IoU0.3, R1_IoU0.5]
  rows:
    MS-2D-TAN: [41.74, 34.29]

- source: README of microsoft/VideoX
  dataset: activitynet
  protocol: recall
  supervision: full
  features: unstated
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    MS-2D-TAN: [46.16, 29.21]

- source: README of microsoft/VideoX
  dataset: charades
  protocol: recall
  supervision: full
  features: i3d
  differs: fine-tuned features; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    MS-2D-TAN: [60.08, 37.39]

- source: README of solicucu/D3G
  dataset: tacos
  protocol: recall
  supervision: glance
  features: unstated
  differs: no interval
  metrics: [R1_IoU0.3, R1_IoU0.5]
  rows:
    D3G: [26.99, 12.62]

- source: README of solicucu/D3G
  dataset: activitynet
  protocol: recall
  supervision: glance
  features: unstated
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    D3G: [36.68, 18.54]

- source: README of iLearn-Lab/MM24-SG-SCI
  dataset: tacos
  protocol: recall
  supervision: glance
  features: unstated
  differs: no interval
  metrics: [R1_IoU0.3, R1_IoU0.5]
  rows:
    SG-SCI: [37.47, 20.59]

- source: README of iLearn-Lab/MM24-SG-SCI
  dataset: charades
  protocol: recall
  supervision: glance
  features: i3d
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    SG-SCI: [52.07, 27.23]

- source: Table 3 of the UniTime paper, which quotes it
  dataset: qvhighlights
  protocol: qvhighlights
  supervision: full
  features: unstated
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    SG-DETR: [72.20, 56.60]

- source: Table 3 of the UniTime paper, which quotes it
  dataset: charades
  protocol: recall
  supervision: full
  features: unstated
  differs: no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    SG-DETR: [70.20, 49.50]

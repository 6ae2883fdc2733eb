# Table 4 of Cui et al., Video Moment Retrieval from Text Queries via Single Frame Annotation (2022).
# Test split, percentages; ~ is a figure that the table leaves out.

- source: ViGA paper, Table 4
  dataset: charades
  protocol: recall
  supervision: full
  features: various
  differs: no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    CTRL: [~, 23.63, 8.89, ~]
    QSPN: [54.7, 35.6, 15.8, ~]
    2D-TAN: [~, 39.7, 23.31, ~]
    LGI: [72.96, 59.46, 35.48, 51.38]
    VSLNet: [70.46, 54.19, 35.22, 50.02]

- source: ViGA paper, Table 4
  dataset: charades
  protocol: recall
  supervision: weak
  features: various
  differs: no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    TGA: [32.14, 19.94, 8.84, ~]
    SCN: [42.96, 23.58, 9.97, ~]
    BAR: [44.97, 27.04, 12.23, ~]
    VLANet: [45.24, 31.83, 14.17, ~]
    MARN: [48.55, 31.94, 14.81, ~]
    LoGAN: [51.67, 34.68, 14.54, ~]
    CRM: [53.66, 34.76, 16.37, ~]

- source: ViGA paper, Table 4
  dataset: charades
  protocol: recall
  supervision: relaxed
  features: various
  differs: the ViGA authors' reruns; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    LGI: [51.94, 25.67, 7.98, 30.83]

- source: ViGA paper, Table 4
  dataset: charades
  protocol: recall
  supervision: glance
  features: c3d
  differs: its script picks the epoch and the rate on the test split, so ours may score a little lower
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    ViGA: [56.85, 35.11, 15.11, 36.35]

- source: ViGA paper, Table 4
  dataset: charades
  protocol: recall
  supervision: glance
  features: vgg
  differs: its script picks the epoch and the rate on the test split, so ours may score a little lower
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    ViGA: [60.22, 36.72, 17.20, 38.62]

- source: ViGA paper, Table 4
  dataset: charades
  protocol: recall
  supervision: glance
  features: i3d
  differs: its script picks the epoch and the rate on the test split, so ours may score a little lower
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    ViGA: [71.21, 45.05, 20.27, 44.57]

- source: ViGA paper, Table 4
  dataset: activitynet
  protocol: recall
  supervision: full
  features: various
  differs: no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    QSPN: [45.3, 27.7, 13.6, ~]
    2D-TAN: [59.45, 44.51, 26.54, ~]
    LGI: [58.52, 41.51, 23.07, 41.13]
    VSLNet: [63.16, 43.22, 26.16, 43.19]

- source: ViGA paper, Table 4
  dataset: activitynet
  protocol: recall
  supervision: weak
  features: various
  differs: no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    SCN: [47.23, 29.22, ~, ~]
    BAR: [49.03, 30.73, ~, ~]
    MARN: [47.01, 29.95, ~, ~]
    CRM: [55.26, 32.19, ~, ~]

- source: ViGA paper, Table 4
  dataset: activitynet
  protocol: recall
  supervision: relaxed
  features: various
  differs: the ViGA authors' reruns; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    2D-TAN: [11.26, 5.28, 2.34, ~]
    LGI: [9.34, 4.11, 1.31, 7.82]

- source: ViGA paper, Table 4
  dataset: activitynet
  protocol: recall
  supervision: glance
  features: c3d
  differs: its script picks the epoch and the rate on the test split, so ours may score a little lower
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    ViGA: [59.61, 35.79, 16.96, 40.12]

- source: ViGA paper, Table 4
  dataset: tacos
  protocol: recall
  supervision: full
  features: various
  differs: no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    CTRL: [18.32, 13.3, ~, ~]
    2D-TAN: [37.29, 25.32, ~, ~]
    VSLNet: [29.61, 24.27, 20.03, 24.11]

- source: ViGA paper, Table 4
  dataset: tacos
  protocol: recall
  supervision: relaxed
  features: various
  differs: the ViGA authors' reruns; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    2D-TAN: [13.97, 5.50, 1.60, ~]

- source: ViGA paper, Table 4
  dataset: tacos
  protocol: recall
  supervision: glance
  features: c3d
  differs: its script picks the epoch and the rate on the test split, so ours may score a little lower
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    ViGA: [19.62, 8.85, 3.22, 15.47]

# The comparison tables of Soldan et al., VLG-Net: Video-Language Graph Matching Network for Video
# Grounding (2021). Test split, percentages; ~ is a figure that the table leaves out.

- source: VLG-Net paper, Table 2
  dataset: activitynet
  protocol: recall
  supervision: full
  features: c3d
  differs: GloVe vectors; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7, R5_IoU0.5, R5_IoU0.7]
  rows:
    MCN: [21.36, 6.43, 53.23, 29.70]
    CTRL: [29.01, 10.34, 59.17, 37.54]
    TGN: [27.93, ~, 44.20, ~]
    ACRN: [31.67, 11.25, 60.34, 38.57]
    CMIN: [44.62, 24.48, 69.66, 52.96]
    ABLR: [36.79, ~, ~, ~]
    TripNet: [32.19, 13.93, ~, ~]
    PMI: [38.28, 17.83, ~, ~]
    2D-TAN (P): [44.51, 26.54, 77.13, 61.96]
    2D-TAN (C): [44.05, 27.38, 76.65, 62.26]
    DRN: [45.45, 24.36, 77.97, 50.30]
    CSMGAN: [49.11, 29.15, 77.43, 59.63]
    VLG-Net: [46.32, 29.82, 77.15, 63.33]

- source: VLG-Net paper, Table 3
  dataset: tacos
  protocol: recall
  supervision: full
  features: c3d
  differs: GloVe vectors; no interval; some methods used the larger annotations
  metrics: [R1_IoU0.1, R1_IoU0.3, R1_IoU0.5, R5_IoU0.1, R5_IoU0.3, R5_IoU0.5]
  rows:
    MCN: [14.42, ~, 5.58, 37.35, ~, 10.33]
    CTRL: [24.32, 18.32, 13.30, 48.73, 36.69, 25.42]
    MCF: [25.84, 18.64, 12.53, 52.96, 37.13, 24.73]
    TGN: [41.87, 21.77, 18.90, 53.40, 39.06, 31.02]
    ACRN: [24.22, 19.52, 14.62, 47.42, 34.97, 24.88]
    ROLE: [20.37, 15.38, 9.94, 45.45, 31.17, 20.13]
    VAL: [25.74, 19.76, 14.74, 51.87, 38.55, 26.52]
    ACL-K: [31.64, 24.17, 20.01, 57.85, 42.15, 30.66]
    CMIN: [36.68, 27.33, 19.57, 64.93, 43.35, 28.53]
    SM-RL: [26.51, 20.25, 15.95, 50.01, 38.47, 27.84]
    SLTA: [23.13, 17.07, 11.92, 46.52, 32.90, 20.86]
    SAP: [31.15, ~, 18.24, 53.51, ~, 28.11]
    TripNet: [~, 23.95, 19.17, ~, ~, ~]
    2D-TAN (P): [47.59, 37.29, 25.32, 70.31, 57.81, 45.04]
    2D-TAN (C): [46.44, 35.22, 25.19, 74.43, 56.94, 44.21]
    DRN: [~, ~, 23.17, ~, ~, 33.36]
    CSMGAN: [42.74, 33.90, 27.09, 68.97, 53.98, 41.22]
    VLG-Net: [57.21, 45.46, 34.19, 81.80, 70.38, 56.56]

- source: VLG-Net paper, Table 4
  dataset: didemo
  protocol: consensus
  supervision: full
  features: vgg
  differs: GloVe vectors; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7, R1_IoU1.0, R5_IoU0.5, R5_IoU0.7, R5_IoU1.0]
  rows:
    MCN: [~, ~, 13.10, ~, ~, 44.82]
    TMN: [~, ~, 18.71, ~, ~, 72.97]
    TGN: [~, ~, 24.28, ~, ~, 71.43]
    ACRN: [27.44, 16.65, ~, 69.43, 29.45, ~]
    ROLE: [29.40, 15.68, ~, 70.72, 33.08, ~]
    CSMGAN: [29.44, 19.16, ~, 70.77, 41.61, ~]
    VLG-Net: [33.35, 25.57, 25.57, 88.86, 71.72, 71.65]

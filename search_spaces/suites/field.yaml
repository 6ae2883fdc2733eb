# All the models at an equal budget: python launch.py suite search_spaces/suites/field.yaml --no-recipe
# It expects data/captaincook, data/qvhighlights and data/tacos, as `get` makes them. See docs/results.md.
models:
  spotter:
    label: Spotter
    spec: {captaincook: spotter_custom_long, qvhighlights: spotter_qvhighlights_captions, tacos: spotter_custom}
  vlgnet: {label: VLG-Net, spec: vlgnet_custom_long}
  vlgnet_plus: {label: VLG-Net with our extra loss, spec: vlgnet_plus_custom}
  moment_detr: {label: Moment-DETR, spec: moment_detr_custom}
  qd_detr: {label: QD-DETR, spec: qd_detr_custom}
  tan2d: {label: 2D-TAN, spec: tan2d_custom}
  vslnet: {label: VSLNet, spec: vslnet_custom}
  snag: {label: SnAG, spec: snag_custom}
  spotter_glance:
    label: Spotter from glances
    spec: {captaincook: spotter_custom_glance, qvhighlights: spotter_qvhighlights_glance, tacos: spotter_custom_glance}
  viga:
    label: ViGA
    spec: viga_custom
    # Its windows are fixed shares of the video. TACoS has shorter moments than its spec allows for, and QVHighlights longer ones.
    decode.model.length_factors:
      - [0.01, 0.02, 0.03, 0.05, 0.08]
      - [0.03, 0.05, 0.08, 0.1, 0.15]
      - [0.1, 0.15, 0.2, 0.3, 0.5]
  tan2d_relaxed: {label: 2D-TAN from relaxed glances, spec: tan2d_custom_relaxed}
data:
  captaincook: {label: CaptainCook4D, folder: ../../data/captaincook}
  qvhighlights:
    label: QVHighlights
    name: qvhighlights
    folder: ../../data/qvhighlights
    features: captions
    text_encoder: sentence-transformers/all-MiniLM-L6-v2
    shared_space: true
    objective: [R1_IoU0.5, R1_IoU0.7, mAP]
  tacos:
    label: TACoS
    name: tacos
    folder: ../../data/tacos
    features: captions
    text_encoder: sentence-transformers/all-MiniLM-L6-v2
    shared_space: true
    # It has ten times the queries for which the specs' epochs were set. Only VLG-Net's schedule reads `step_epochs`.
    train: {epochs: 8, step_epochs: 7, queries_per_video: 8}
objective: [R1_IoU0.5, mIoU]
budget: 0.33h
table:
  also: {Prior: prior}
  caption: Eleven models, each searched for a third of a device-hour

# Shipped as vlgnet_tacos
# VLG-Net on TACoS, from the authors' recipe, which the model's defaults complete.
model: {name: vlgnet, video_blocks: 4, lstm_layers: 5, syntax_layers: 2, iou_low: 0.5, iou_high: 0.7, nms: 0.3}
data: {name: tacos}
train: {batch_size: 32, lr: 1e-3, epochs: 50, step_epochs: 20, decay: 0.1}
if_present:  # `get` downloads these.
  data.vectors: glove.6B.300d.txt
  model.gtad_checkpoint: gcnext_warmup/gtad_best_{model.hidden_size}.pth.tar
objective: [R1_IoU0.3, R1_IoU0.5]
search:
  train.queries_per_video: [4]  # Cheaper, and as accurate. The recipe keeps the authors' independent batches.
  train.batch_size: [16, 32, 64]
  train.lr: {low: 1e-4, high: 3e-3, log: true}
  model.video_blocks: {low: 1, high: 6}
  model.lstm_layers: {low: 1, high: 5}
  model.syntax_layers: {low: 1, high: 4}
  model.iou_low: {low: 0.2, high: 0.7}
  model.iou_high: {above: model.iou_low, high: 1.0}
  model.true_neighbours: [false, true]
  model.tied_blocks: [true, false]
decode:
  model.nms: [0.2, 0.3, 0.4, 0.5, 0.6]
trials: 60

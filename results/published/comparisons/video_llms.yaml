# Video LLMs. Test split, percentages.

- source: Table 3 of the UniTime paper
  dataset: qvhighlights
  protocol: qvhighlights
  supervision: full
  features: pixels
  differs: a 7B video LLM; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    UniTime: [77.76, 63.29]

- source: Table 3 of the UniTime paper
  dataset: charades
  protocol: recall
  supervision: full
  features: pixels
  differs: a 7B video LLM; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    UniTime: [75.27, 56.85]

- source: Table 3 of the UniTime paper
  dataset: tacos
  protocol: recall
  supervision: full
  features: pixels
  differs: a 7B video LLM; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5]
  rows:
    UniTime: [66.91, 55.14]

- source: README of Time-R1
  dataset: charades
  protocol: recall
  supervision: full
  features: pixels
  differs: a video LLM; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    Time-R1: [72.2, 50.1]

- source: README of Time-R1
  dataset: charades
  protocol: recall
  supervision: none
  features: pixels
  differs: a video LLM, not trained on this data set; no interval
  metrics: [R1_IoU0.5, R1_IoU0.7]
  rows:
    Time-R1 zero-shot: [60.8, 35.3]

- source: README of TencentARC/TimeLens
  dataset: charades_timelens
  protocol: timelens
  supervision: none
  features: pixels
  differs: general video LLMs; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    Qwen2.5-VL-7B-Instruct: [59.7, 37.8, 16.6, 39.3]
    Qwen3-VL-8B-Instruct: [69.2, 53.4, 27.5, 48.3]

- source: README of TencentARC/TimeLens
  dataset: charades_timelens
  protocol: timelens
  supervision: full
  features: pixels
  differs: video LLMs, trained on TimeLens-100K; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    TimeLens-7B: [70.5, 55.6, 28.4, 48.8]
    TimeLens-8B: [76.6, 63.0, 35.2, 55.2]

- source: README of TencentARC/TimeLens
  dataset: activitynet_timelens
  protocol: timelens
  supervision: none
  features: pixels
  differs: general video LLMs; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    Qwen2.5-VL-7B-Instruct: [44.1, 31.0, 16.1, 31.4]
    Qwen3-VL-8B-Instruct: [62.1, 51.2, 34.4, 46.8]

- source: README of TencentARC/TimeLens
  dataset: activitynet_timelens
  protocol: timelens
  supervision: full
  features: pixels
  differs: video LLMs, trained on TimeLens-100K; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    TimeLens-7B: [62.8, 51.0, 32.6, 46.2]
    TimeLens-8B: [68.9, 58.4, 40.6, 53.2]

- source: README of TencentARC/TimeLens
  dataset: qvhighlights_timelens
  protocol: timelens
  supervision: none
  features: pixels
  differs: general video LLMs; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    Qwen2.5-VL-7B-Instruct: [41.5, 27.8, 15.2, 31.6]
    Qwen3-VL-8B-Instruct: [74.2, 64.6, 49.3, 59.4]

- source: README of TencentARC/TimeLens
  dataset: qvhighlights_timelens
  protocol: timelens
  supervision: full
  features: pixels
  differs: video LLMs, trained on TimeLens-100K; no interval
  metrics: [R1_IoU0.3, R1_IoU0.5, R1_IoU0.7, mIoU]
  rows:
    TimeLens-7B: [74.1, 62.7, 43.1, 56.0]
    TimeLens-8B: [80.2, 71.6, 55.5, 65.5]

# A CPU-sized Spotter on QVHighlights' captions, which `extract` has encoded with the same model as the queries.
extends: spotter_custom
model: {snippets: 75}
data: {name: qvhighlights, features: captions, text_encoder: sentence-transformers/all-MiniLM-L6-v2}
train: {epochs: 20}
objective: [R1_IoU0.5, R1_IoU0.7, mAP]

# The settings of `train_net.py --recipe fast`. docs/settings.md explains each key.
EXP_DIR: fast
TRAIN:
  SCHEDULE: cosine
  SCALES: auto
  OBJECT_SIZE: 21
  MIN_SIZE: 192
  MAX_SIZE: 1600
  CROP_SIZE: 192
  ZOOM: [0.8, 1.25]
  COLOUR_JITTER: 0.2
  PARTIAL_LABELS: true
  SNAPSHOT_ITERS: 4000
TEST:
  SCALES: auto
  MAX_SIZE: 1600
  SCORE_THRESH: 0.01
  NMS: 0.45
  USE_SIZES: true
  PRECISION: int8
